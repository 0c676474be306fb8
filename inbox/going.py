"""A jump as the user makes it, from a command or a screen."""

import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from notifyd import client, jump
from notifyd.errors import DaemonDown, Problem
from notifyd.home import Home
from notifyd.links import commands
from notifyd.store import database, links, timelines
from notifyd.store.timelines import Timeline
from notifyd.tmux import Tmux, own_socket

Lender = Callable[[], AbstractContextManager[object]]


def go_to(home: Home, timeline: Timeline, terminal: Lender | None) -> str:
    """Jump, clear the marker, and return the pane's name. `terminal` lends ours to tmux, if we have one."""
    if timeline.place.far_id:
        return _go_far(home, timeline, terminal)
    with database.reading(home.database) as db:
        sessions = timelines.live(db)
    destination = jump.locate(timeline, sessions)

    def clear_marker() -> None:
        with suppress(DaemonDown):  # the jump is still worth making
            client.call(home, "seen", session=timeline.id)

    if terminal and not destination.is_our_server:
        clear_marker()
        with terminal():
            jump.attach(jump.attach_command(destination.tmux, destination.pane.id))
    elif jump.show(destination):
        clear_marker()
    else:
        raise Problem(f"No terminal is attached to tmux. Run `fleet jump` in one to see {destination.pane.name}.")
    return destination.pane.name


def _go_far(home: Home, timeline: Timeline, terminal: Lender | None) -> str:
    found = client.call(home, "locate", session=timeline.id)
    with database.reading(home.database) as db:
        link = links.listed(db)[timeline.host]
    argv = commands.to_attach(link, jump.attach_command(Tmux(found["socket"]), found["pane"]))
    if not (terminal or own_socket()):
        raise Problem(f"There is no terminal to show {link.name} in. Run `fleet jump` in one.")
    client.call(home, "seen", session=timeline.id)
    if own_socket():
        Tmux(own_socket()).run("new-window", "--", shlex.join(["env", "-u", "TMUX", *argv]))
    elif terminal:
        with terminal():
            jump.attach(argv)
    return f"{found['name']} on {link.name}"
