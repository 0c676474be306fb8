"""Stepping the date for a sandbox's Python processes, as setting the system's clock would."""

import sys

# The kernel keeps start times from the boot, so a step moves psutil's boot time, and every start time with it.
STEPPED = """
import pathlib, runpy, sys, time, psutil
file, module = pathlib.Path(sys.argv.pop(1)), sys.argv.pop(1)
def step(): return float(file.read_text())
ns, secs, born = time.time_ns, time.time, psutil.Process.create_time
time.time_ns, time.time = lambda: ns() + int(step() * 10**9), lambda: secs() + step()
psutil.Process.create_time = lambda process: born(process) + step()
runpy.run_module(module, run_name="__main__")"""


class Clock:
    def __init__(self, sandbox):
        self._sandbox, self._file, self.offset = sandbox, sandbox.root / "clock", 0
        self.step(0)
        for command, module in (("fleet", "inbox"), ("notifyd", "notifyd")):
            sandbox.program(command, f'exec {sys.executable} -I {self._runner} {self._file} {module} "$@"')
        shim = sandbox.script.with_name("notifyd_shim.py")
        stamp = f"time.time_ns() // 1_000_000 + int(float(open({str(self._file)!r}).read()) * 1000)"
        source = shim.read_text()
        assert "ts = time.time_ns() // 1_000_000" in source
        self._shim = shim, source.replace("ts = time.time_ns() // 1_000_000", f"ts = {stamp}")

    @property
    def _runner(self):
        (path := self._sandbox.root / "stepped.py").write_text(STEPPED)
        return path

    def step(self, seconds):
        self.offset += seconds
        (draft := self._file.with_suffix(".new")).write_text(str(self.offset))
        draft.replace(self._file)

    def start_daemon(self):
        daemon = self._sandbox.start_daemon(argv=(sys.executable, "-I", self._runner, self._file, "notifyd.daemon"))
        path, source = self._shim  # A daemon that starts puts the plain shim back.
        (draft := path.with_suffix(".new")).write_text(source)
        draft.replace(path)
        return daemon
