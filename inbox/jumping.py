"""A jump from a command or a screen: to this machine or a linked one, and then clearing the marker."""

from contextlib import suppress

from notifyd import client
from notifyd.errors import DaemonDown, Problem
from notifyd.home import Home
from notifyd.links import commands
from notifyd.model.timeline import Timeline
from notifyd.protocol import Locate, Seen
from notifyd.store import database, links, timelines
from notifyd.terminals import chooser, jump
from notifyd.terminals.jump import Lender


def go_to(home: Home, timeline: Timeline, terminal: Lender | None) -> str:
    """Returns the pane's name. `terminal` lends ours, if we have one."""
    if timeline.place.far_id:
        return _go_to_linked_machine(home, timeline, terminal)

    def clear_marker() -> None:
        with suppress(DaemonDown):  # The jump is still worth making.
            client.send(home, Seen(timeline.id))

    with database.reading(home.database) as db:
        sessions = timelines.live(db)
    return jump.go_to(timeline, sessions, terminal, clear_marker).pane.name


def _go_to_linked_machine(home: Home, timeline: Timeline, lend_terminal: Lender | None) -> str:
    found = client.send(home, Locate(timeline.id))
    with database.reading(home.database) as db:
        link = links.listed(db)[timeline.host]
    argv = commands.to_attach(link, chooser.named(found.terminal, found.socket).attach_command(found.pane))
    if not ((ours := chooser.around_us()) or lend_terminal):
        raise Problem(f"There is no terminal to show {link.name} in. Run `fleet jump` in one.")
    client.send(home, Seen(timeline.id))
    if ours:
        ours[0].open_window(argv)
    elif lend_terminal:
        with lend_terminal():
            jump.attach(argv)
    return f"{found.name} on {link.name}"
