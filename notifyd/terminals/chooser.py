"""Choosing the back end and the instance for a session, or for this process."""

import shutil
from collections.abc import Iterable

from hooks.events import Place
from notifyd.errors import Problem
from notifyd.terminals.base import Terminal
from notifyd.terminals.tmux import Tmux

BACK_ENDS: tuple[type[Terminal], ...] = (Tmux,)
NAMES = " or ".join(back_end.name for back_end in BACK_ENDS)


def installed() -> dict[str, str | None]:
    """The path of each back end's program, by its name."""
    return {back_end.name: shutil.which(back_end.program) for back_end in BACK_ENDS}


def named(name: str, socket: str) -> Terminal:
    """An empty name means the first back end."""
    for back_end in BACK_ENDS:
        if name in ("", back_end.name):
            return back_end(socket)
    raise Problem(f"This notifyd does not know the terminal {name[:40]!r}.", "Upgrade it.")


def reported(place: Place) -> tuple[Terminal, str] | None:
    return next(filter(None, (back_end.reported(place) for back_end in BACK_ENDS)), None)


def around_us() -> tuple[Terminal, str] | None:
    return next(filter(None, (back_end.around_us() for back_end in BACK_ENDS)), None)


def is_around_us(terminal: Terminal) -> bool:
    return (ours := around_us()) is not None and ours[0] == terminal


def is_in_popup() -> bool:
    """A popup is inside a terminal, but is no pane of it."""
    return (ours := around_us()) is not None and not ours[1]


def to_search(place: Place) -> list[Terminal]:
    """The instances that may show a session whose pane is not known."""
    likely = dict.fromkeys(terminal for terminal, _ in filter(None, (reported(place), around_us())))
    return list(likely) or [back_end() for back_end in BACK_ENDS]


def in_use(places: Iterable[Place]) -> set[Terminal]:
    """The default instances, and those that these sessions named."""
    return {back_end() for back_end in BACK_ENDS} | {terminal for terminal, _ in filter(None, map(reported, places))}
