"""A speech program that writes down what it is given, and ends when the test says so."""

from tests.support.waiting import until


class Ear:
    def __init__(self, sandbox):
        self._heard, self._hold = sandbox.root / "heard", sandbox.root / "hold"
        self._heard.touch()
        waiting = f"while [ -e {self._hold} ]; do sleep 0.02; done"
        sandbox.program("espeak-ng", f'echo "$3|$(cat)" >>{self._heard}; {waiting}')

    def hold(self):
        self._hold.touch()

    def let_go(self):
        self._hold.unlink()

    def voices_and_texts(self):
        return [tuple(line.split("|", 1)) for line in self._heard.read_text().splitlines()]

    def wait_for(self, count):
        until(lambda: len(self.voices_and_texts()) >= count, explain=self.voices_and_texts)
        return [text for _, text in self.voices_and_texts()]
