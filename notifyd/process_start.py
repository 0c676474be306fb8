"""When a process started, as the kernel recorded it. Unlike psutil's figure, no step of the clock moves it."""

import os
import struct
import sys
from functools import cache
from typing import Any

from hooks import shim

TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
BOOT = shim.boot_id()

# These describe `struct proc_bsdinfo` of macOS: its status is the second field, and its start the last two.
PROC_PIDTBSDINFO, ZOMBIE = 3, 5
BSD_INFO = struct.Struct("=4xI112xQQ")


def start_ms(pid: int) -> int | None:
    """On Linux it counts from the boot, and on macOS from 1970. It is None unless the process lives."""
    return _on_macos(pid) if sys.platform == "darwin" else _on_linux(pid)


def _on_linux(pid: int) -> int | None:
    try:
        fields = shim.read_proc(pid, "stat").rpartition(b")")[2].split()
        return None if fields[0] in (b"Z", b"X") else int(fields[19]) * 1000 // TICKS_A_SECOND
    except (FileNotFoundError, ProcessLookupError, PermissionError, IndexError):
        return None


@cache
def _libproc() -> Any:
    import ctypes

    return ctypes.CDLL("/usr/lib/libproc.dylib")


def _on_macos(pid: int) -> int | None:
    import ctypes

    info = ctypes.create_string_buffer(BSD_INFO.size)
    if _libproc().proc_pidinfo(pid, PROC_PIDTBSDINFO, ctypes.c_uint64(0), info, BSD_INFO.size) != BSD_INFO.size:
        return None
    status, seconds, microseconds = BSD_INFO.unpack(info.raw)
    return None if status == ZOMBIE else int(seconds * 1000 + microseconds // 1000)
