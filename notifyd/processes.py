"""Questions about other processes, answered without raising when they vanish."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress

import psutil

from hooks.envelope import Envelope, Parent
from hooks.shim import ANCESTORS
from notifyd.clock import SECOND, now_ms
from notifyd.process_start import BOOT, start_ms

START_TIME_SLACK = 5 * SECOND  # psutil derives start times from a boot time in whole seconds.
PS_SECS = 5
GONE = "gone"  # No process has this mark.


def identify(pid: int, envelope: Envelope) -> str:
    """A mark of the process that had this pid when the envelope was written. A younger one only inherited the pid."""
    if (start := start_ms(pid)) is None:
        return GONE
    if BOOT and envelope.boot and envelope.steady is not None:
        is_same = envelope.boot == BOOT and start <= envelope.steady
    else:
        is_same = abs(now_ms() - envelope.ts) < START_TIME_SLACK or bool(find_agent(pid, envelope.ts))
    return f"{BOOT}+{start}" if is_same else GONE


def lives(pid: int, seen_at: int, started: str) -> bool:
    """`started` is the process's mark. What an older release stored has none, and goes by the date."""
    return f"{BOOT}+{start_ms(pid)}" == started if started else bool(find_agent(pid, seen_at))


def find_agent(pid: int, seen_at: int, started: str = "") -> psutil.Process | None:
    """The living process that had this pid at `seen_at`."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if started:
            return process if lives(pid, seen_at, started) else None
        if process.create_time() * SECOND <= seen_at + START_TIME_SLACK and is_alive(process):
            return process
    return None


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def argv(process: psutil.Process) -> tuple[str, ...]:
    with suppress(psutil.Error):
        return tuple(process.cmdline())
    return ()


def lineage(pid: int) -> list[psutil.Process]:
    """The process and its ancestors, nearest first."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return [process, *process.parents()]
    return []


def family(pid: int) -> list[psutil.Process]:
    """The process and its descendants."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    return []


def describe_parents(pid: int) -> tuple[Parent, ...]:
    return tuple(Parent(process.pid, argv(process)) for process in lineage(pid)[:ANCESTORS])


def _ps(process: psutil.Process, column: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        command = ["ps", "-o", f"{column}=", "-p", str(process.pid)]
        return subprocess.run(command, capture_output=True, text=True, timeout=PS_SECS).stdout.strip()
    return ""


def terminals_in(folder: str, is_wanted: Callable[[tuple[str, ...]], bool]) -> set[str]:
    """The terminals of the programs that work in this folder, or were given it as an argument."""
    folder, found = os.path.realpath(folder), set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if is_wanted(words := argv(process)):
                cwd = process.cwd()
                if folder in (cwd, *(os.path.realpath(os.path.join(cwd, word)) for word in words[1:])):
                    found.add(tty(process))
    return {path for path in found if path}


def is_in_foreground(process: psutil.Process) -> bool:
    """Whether its terminal's keys go to it. psutil does not tell."""
    return "+" in _ps(process, "stat")


def tty(process: psutil.Process) -> str | None:
    """The path of its terminal. psutil lists the terminals only once, and so misses each that is opened later."""
    name = _ps(process, "tty").strip("?")
    return f"/dev/{name}" if name else None
