"""A jump as the user makes it, from a command or a screen."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from notifyd import client, jump
from notifyd.errors import DaemonDown, Problem
from notifyd.home import Home
from notifyd.store.timelines import Timeline


def go_to(home: Home, timeline: Timeline, terminal: Callable[[], AbstractContextManager[object]] | None) -> str:
    """Jump, clear the marker, and return the pane's name. `terminal` lends ours to tmux, if we have one."""
    destination = jump.locate(timeline)

    def clear_marker() -> None:
        with suppress(DaemonDown):  # the jump is still worth making
            client.call(home, "seen", session=timeline.id)

    if terminal and not destination.is_our_server:
        clear_marker()
        with terminal():
            jump.attach(destination)
    elif jump.show(destination) or destination.is_our_server:
        clear_marker()
    else:
        raise Problem(f"No terminal is attached to tmux. Run `fleet jump` in one to see {destination.pane.name}.")
    return destination.pane.name
