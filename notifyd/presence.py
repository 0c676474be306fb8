"""Where the user is, as far as tmux and the desktop tell. Every answer may be that it is unknown."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress

from notifyd.errors import Problem
from notifyd.tmux import Tmux

TIMEOUT_SECS = 1
MUTTER = "org.gnome.Mutter.IdleMonitor"

# A command, the pattern of its figure, and how many of those make a second. GNOME's comes before X11's,
# which under Wayland would count X programs only.
IDLE_CLOCKS = (
    (("/usr/sbin/ioreg", "-c", "IOHIDSystem", "-d", "4"), r'"HIDIdleTime" = (\d+)', 10**9),
    (
        (
            "dbus-send",
            "--print-reply",
            f"--dest={MUTTER}",
            "/org/gnome/Mutter/IdleMonitor/Core",
            f"{MUTTER}.GetIdletime",
        ),
        r"uint64 (\d+)",
        1000,
    ),
    (("xprintidle",), r"^(\d+)", 1000),
)


def desktop_idle_secs() -> float | None:
    for argv, pattern, unit in IDLE_CLOCKS:
        with suppress(OSError, subprocess.TimeoutExpired):
            if shutil.which(argv[0]):
                printed = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECS)
                if found := re.search(pattern, printed.stdout):
                    return int(found[1]) / unit
    return None


def _clients(socket: str) -> list[tuple[float, str, bool]]:
    """For each attached client: seconds since its last key, the pane that it shows, and whether it has the focus."""
    with suppress(Problem, ValueError):
        lines = Tmux(socket).run("list-clients", "-F", "#{client_activity} #D x#{client_flags}").splitlines()
        return [(time.time() - int(at), pane, "focused" in flags) for at, pane, flags in map(str.split, lines)]
    return []


def watched_panes(socket: str, within_secs: float) -> set[str]:
    panes = {pane for idle, pane, focused in _clients(socket) if focused and idle < within_secs}
    return panes if panes and (desktop_idle_secs() or 0) < within_secs else set()


def idle_secs(sockets: Iterable[str]) -> float | None:
    """Since the last sign of the user anywhere."""
    signs = [desktop_idle_secs(), *(idle for socket in {"", *sockets} for idle, _, _ in _clients(socket))]
    return min((seconds for seconds in signs if seconds is not None), default=None)
