"""Commands that list sessions and go to them."""

import sys
from contextlib import nullcontext

import click

from inbox import status_bar
from inbox.going import go_to
from inbox.labels import BADGES, bracketed, summary_of
from notifyd import client
from notifyd.alerts.alert import where
from notifyd.cli.base import format_option
from notifyd.cli.formats import Row, as_table, report, report_one
from notifyd.clock import SECOND, local_time, now_ms, parse_span, span
from notifyd.errors import BadRequest, Problem
from notifyd.held import MIN_PREFIX
from notifyd.home import Home
from notifyd.overview import Standing, find_session, host_name, standings
from notifyd.store import database, timelines
from notifyd.store.timelines import Timeline

COLUMNS = (
    *("session_id", "agent", "host", "cwd", "project", "state", "marker", "unread", "summary"),
    *("since", "snoozed_until", "stale"),
)


def read_standings(home: Home) -> list[Standing]:
    with database.reading(home.database) as db:
        return standings(db, now_ms())


def _named(home: Home, name: str, shortest_prefix: int = 1) -> Timeline:
    """The whole id of a session that has ended is not taken for the start of another's."""
    with database.reading(home.database) as db:
        by_prefix = len(name) >= shortest_prefix and not timelines.is_whole_id(db, name)
        return find_session(standings(db, now_ms()), name, by_prefix).timeline


def _row(standing: Standing) -> Row:
    timeline, place, status = standing.timeline, standing.timeline.place, standing.status
    values = (
        *(timeline.session_id, timeline.agent, host_name(timeline.host), place.cwd, place.project),
        *(status.state, status.marker, standing.unread, status.summary, status.since),
        timeline.snoozed_until if timeline.snoozed_until > now_ms() else None,
        standing.stale,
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
        "summary": summary_of(standing),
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
    client.call(home, "reply", session=timeline.id, text=text)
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
    until = client.call(home, "snooze", session=timeline.id, secs=length / SECOND)["snoozed_until"]
    state = f"is snoozed until {local_time(until)}" if until else "alerts again"
    row = {"session_id": timeline.session_id, "snoozed_until": until}
    report_one(output_format, row, f"{timeline.agent} in {timeline.place.project} {state}.")


@click.command()
@format_option
def bar(output_format: str) -> None:
    """Print the counts of markers, for a status line or a prompt, and nothing when all is quiet.

    It never starts the daemon. --format json suits waybar.
    """
    row = status_bar.read(Home.from_environment())
    if output_format in ("text", "json"):
        status_bar.show(row, output_format)
    else:
        report_one(output_format, row, "")
