"""Taking the user to a session's pane. Commands, screens and banners all jump through here."""

import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from notifyd.errors import Problem
from notifyd.model.timeline import Timeline
from notifyd.terminals import chooser, panes
from notifyd.terminals.panes import Destination

# A caller that has a terminal lends it for as long as this context lasts.
Lender = Callable[[], AbstractContextManager[object]]


def go_to(
    timeline: Timeline,
    sessions: Sequence[Timeline],
    lend_terminal: Lender | None = None,
    on_arrival: Callable[[], object] = lambda: None,
) -> Destination:
    """`on_arrival` is called once the pane is on screen, since an attach returns only when the user leaves."""
    destination = panes.locate(timeline, sessions)
    terminal, pane = destination.terminal, destination.pane
    if lend_terminal and not chooser.is_around_us(terminal):
        on_arrival()
        with lend_terminal():
            attach(terminal.attach_command(pane.id))
    elif terminal.focus(pane.id):
        on_arrival()
    else:
        raise Problem(f"No terminal is attached to {terminal.name}. Run `fleet jump` in one to see {pane.name}.")
    return destination


def attach(argv: list[str]) -> None:
    """Show the pane in this terminal, until the user detaches."""
    nesting = {name for back_end in chooser.BACK_ENDS for name in back_end.nesting_variables}
    env = {name: value for name, value in os.environ.items() if name not in nesting}
    result = subprocess.run(argv, env=env, stderr=subprocess.PIPE, text=True, errors="replace")
    if result.returncode and result.stderr:
        raise Problem(f"{argv[0]}: {result.stderr.strip()}")
