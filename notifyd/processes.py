"""Questions about other processes, answered without raising when they vanish."""

import subprocess
from contextlib import suppress

import psutil

from hooks.envelope import Parent
from hooks.shim import ANCESTORS
from notifyd.clock import SECOND

START_TIME_SLACK = 5 * SECOND  # start times are derived from a boot time in whole seconds


def find_agent(pid: int, seen_at: int) -> psutil.Process | None:
    """The living process that had this pid at `seen_at`. One that is younger has only inherited the number."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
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


def is_in_foreground(process: psutil.Process) -> bool:
    """Whether its terminal's keys go to it. psutil does not tell."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process.pid)], capture_output=True, text=True).stdout
    return "+" in state
