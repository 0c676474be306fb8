"""Commands that list sessions and go to them."""

import sys
from contextlib import nullcontext

import click

from inbox.cli.bar import show
from inbox.jumping import go_to
from notifyd import client
from notifyd.cli.base import format_option
from notifyd.cli.formats import Row, as_table, report, report_one
from notifyd.clock import SECOND, local_time, now_ms, parse_span, span
from notifyd.errors import BadRequest, Problem
from notifyd.home import Home
from notifyd.model.timeline import Timeline
from notifyd.old_names import keep_released_names
from notifyd.protocol import SendReply, Snooze
from notifyd.store import database, timelines
from notifyd.views import bar as bar_view
from notifyd.views.held import MIN_PREFIX
from notifyd.views.labels import bracketed
from notifyd.views.session import COLUMNS, SessionView, find_session, list_sessions

keep_released_names(__name__)


def read_sessions(home: Home) -> list[SessionView]:
    with database.reading(home.database) as db:
        return list_sessions(db, now_ms())


def _named(home: Home, name: str, shortest_prefix: int = 1) -> Timeline:
    """The whole id of a session that has ended is not taken for the start of another's."""
    with database.reading(home.database) as db:
        by_prefix = len(name) >= shortest_prefix and not timelines.is_whole_id(db, name)
        return find_session(list_sessions(db, now_ms()), name, by_prefix).timeline


def _text_row(session: SessionView) -> Row:
    timeline, status = session.timeline, session.status
    return {
        "": bracketed(status.marker),
        "state": session.badge,
        "project": session.label,
        "agent": timeline.agent,
        "session": timeline.session_id[:13],  # Some ids start with the time, so 8 would not tell two apart.
        "wait": span(session.waited_ms),
        "unread": session.unread or "",
        "summary": session.summary,
    }


@click.command()
@format_option
def sessions(output_format: str) -> None:
    """List the sessions, most urgent first.

    Example: fleet sessions --format json
    """
    found = read_sessions(Home.from_environment())
    nothing = "No sessions. Start an agent; if none shows, run `notifyd status`."
    text = as_table([_text_row(each) for each in found]) if found else nothing
    report(output_format, [each.to_json() for each in found], COLUMNS, text)


@click.command()
@click.argument("session", required=False)
@format_option
def jump(session: str | None, output_format: str) -> None:
    """Go to a session's tmux pane: by default, the most urgent one's.

    SESSION is an id, the start of one, or a project.
    """
    home = Home.from_environment()
    found = read_sessions(home)
    if session is None and not found:
        raise Problem("There is no session to jump to. Start an agent first.")
    timeline = found[0].timeline if session is None else _named(home, session)
    pane = go_to(home, timeline, nullcontext if sys.stdin.isatty() and sys.stdout.isatty() else None)
    text = f"Jumped to {timeline.agent} in {timeline.place.project} ({pane})."
    report_one(output_format, {"session_id": timeline.session_id, "agent": timeline.agent, "pane": pane}, text)


@click.command()
@click.argument("session")
@click.argument("text")
@format_option
def reply(session: str, text: str, output_format: str) -> None:
    """Give an idle agent its next prompt. It never lands in a shell, a dialog or a draft.

    Example: fleet reply storefront "Yes, open the PR"
    """
    home = Home.from_environment()
    timeline = _named(home, session, 1 if sys.stdin.isatty() else MIN_PREFIX)
    client.send(home, SendReply(timeline.id, text))
    row = {"session_id": timeline.session_id, "agent": timeline.agent, "sent": True}
    report_one(output_format, row, f"Sent to {timeline.agent} in {timeline.place.project}.")


@click.command()
@click.argument("session")
@click.argument("duration", default="30m")
@format_option
def snooze(session: str, duration: str, output_format: str) -> None:
    """Silence a session's alerts for a while, 30m by default; `off` ends that. Its rows and marker stay.

    Example: fleet snooze storefront 2h
    """
    if (length := 0 if duration == "off" else parse_span(duration)) is None:
        raise BadRequest(f"DURATION takes a time such as 90s, 30m or 2h, or `off`, not {duration!r}.")
    home = Home.from_environment()
    timeline = _named(home, session)
    until = client.send(home, Snooze(timeline.id, length / SECOND)).snoozed_until
    state = f"is snoozed until {local_time(until)}" if until else "alerts again"
    row = {"session_id": timeline.session_id, "snoozed_until": until}
    report_one(output_format, row, f"{timeline.agent} in {timeline.place.project} {state}.")


@click.command()
@format_option
def bar(output_format: str) -> None:
    """Print the counts of markers, for a status line or a prompt, and nothing when all is quiet.

    It never starts the daemon. --format json suits waybar.
    """
    row = bar_view.read(Home.from_environment())
    if output_format in ("text", "json"):
        show(row, output_format)
    else:
        report_one(output_format, row, "")
