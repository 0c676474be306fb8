"""Commands that list sessions and go to them."""

import sys
from contextlib import nullcontext

import click

from inbox.going import go_to
from inbox.labels import BADGES, bracketed
from notifyd import client
from notifyd.alerts.alert import where
from notifyd.cli.base import format_option
from notifyd.cli.formats import Row, as_table, report, report_one
from notifyd.clock import now_ms, span
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.overview import Standing, find_session, host_name, standings
from notifyd.store import database

COLUMNS = ("session_id", "agent", "host", "cwd", "project", "state", "marker", "unread", "summary", "since")


def read_standings(home: Home) -> list[Standing]:
    with database.reading(home.database) as db:
        return standings(db, now_ms())


def _row(standing: Standing) -> Row:
    timeline, place, status = standing.timeline, standing.timeline.place, standing.status
    values = (
        *(timeline.session_id, timeline.agent, host_name(timeline.host), place.cwd, place.project),
        *(status.state, status.marker, standing.unread, status.summary, status.since),
    )
    return dict(zip(COLUMNS, values, strict=True))


def _text_row(standing: Standing) -> Row:
    timeline, status = standing.timeline, standing.status
    return {
        "": bracketed(status.marker),
        "state": BADGES[status.state],
        "project": where(timeline.place.project, timeline.host),
        "agent": timeline.agent,
        "session": timeline.session_id[:13],  # Codex's ids start with the time, so 8 would not tell two apart
        "wait": span(now_ms() - status.since),
        "unread": standing.unread or "",
        "summary": status.summary,
    }


@click.command()
@format_option
def sessions(output_format: str) -> None:
    """List the sessions, most urgent first.

    Example: fleet sessions --format json
    """
    found = read_standings(Home.from_environment())
    nothing = "No sessions. Start an agent; if none shows, run `notifyd status`."
    text = as_table([_text_row(each) for each in found]) if found else nothing
    report(output_format, [_row(each) for each in found], COLUMNS, text)


@click.command()
@click.argument("session", required=False)
@format_option
def jump(session: str | None, output_format: str) -> None:
    """Go to a session's tmux pane: by default, the most urgent one's.

    SESSION is an id, the start of one, or a project.
    """
    home = Home.from_environment()
    found = read_standings(home)
    if session is None and not found:
        raise Problem("There is no session to jump to. Start an agent first.")
    timeline = (found[0] if session is None else find_session(found, session)).timeline
    pane = go_to(home, timeline, nullcontext if sys.stdin.isatty() and sys.stdout.isatty() else None)
    text = f"Jumped to {timeline.agent} in {timeline.place.project} ({pane})."
    report_one(output_format, {"session_id": timeline.session_id, "agent": timeline.agent, "pane": pane}, text)


@click.command()
@click.argument("session")
@click.argument("text")
@format_option
def reply(session: str, text: str, output_format: str) -> None:
    """Give an idle agent its next prompt. It refuses unless the agent is at an empty prompt.

    Example: fleet reply storefront "Yes, open the PR"
    """
    home = Home.from_environment()
    timeline = find_session(read_standings(home), session).timeline
    client.call(home, "reply", client.TYPING_SECS, session=timeline.id, text=text)
    row = {"session_id": timeline.session_id, "agent": timeline.agent, "sent": True}
    report_one(output_format, row, f"Sent to {timeline.agent} in {timeline.place.project}.")
