"""A tmux server of the sandbox's own."""

import re
import shlex

from tests.support.sandbox import need
from tests.support.waiting import until


class Tmux:
    def __init__(self, sandbox, name="default"):
        need("tmux")
        self.sandbox = sandbox
        self.argv = ["tmux", "-u", "-L", name, "-f", "/dev/null"]
        self._count = 0

    def run(self, *words):
        return self.sandbox.run(*self.argv, *words).stdout

    def open(self, *argv, size=(80, 24), cwd=None, env=None):
        """A new session that runs the command, and stays on screen after it."""
        self._count += 1
        settings = [word for name, value in (env or {}).items() for word in ("-e", f"{name}={value}")]
        pane = self.run(
            *("start-server", ";", "set", "-g", "default-terminal", "tmux-256color", ";"),
            *("set", "-s", "escape-time", "0", ";", "new-session", "-d", "-P", "-F", "#D", *settings),
            *("-s", f"s{self._count}", "-x", size[0], "-y", size[1], "-c", cwd or self.sandbox.project),
            f'{shlex.join(map(str, argv))}; echo "[exit $?]"; exec cat',
        )
        return Pane(self, pane.strip())

    def active_panes(self):
        """The pane that each attached client shows."""
        return self.run("list-clients", "-F", "#D").split()


class Pane:
    def __init__(self, tmux, pane_id):
        self.tmux, self.id = tmux, pane_id

    def screen(self, *options):
        return self.tmux.run("capture-pane", "-p", *options, "-t", self.id)

    def value(self, name):
        return self.tmux.run("display", "-p", "-t", self.id, f"#{{{name}}}").strip()

    @property
    def env(self):
        """What a process in this pane would have."""
        return {"TMUX": f"{self.value('socket_path')},1,0", "TMUX_PANE": self.id}

    def see(self, pattern, timeout=30):
        return until(lambda: re.search(pattern, self.screen()), timeout, self.screen)

    def see_no(self, pattern):
        until(lambda: not re.search(pattern, self.screen()), explain=self.screen)

    def press(self, *keys):
        self.tmux.run("send-keys", "-t", self.id, *keys)

    def type(self, text):
        self.press("-l", "--", text)

    def click(self, pattern):
        found = self.see(pattern)
        above = found.string[: found.start()].split("\n")
        place = f"{len(above[-1]) + 1};{len(above)}"
        self.type(f"\x1b[<0;{place}M\x1b[<0;{place}m")
