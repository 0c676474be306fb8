"""The sessions that are worth showing now, most urgent first."""

import os

from msgspec import Struct

from notifyd import processes
from notifyd.errors import Problem
from notifyd.sessions import State, Status, pending_rows, status
from notifyd.store import entries, links, timelines
from notifyd.store.database import Database
from notifyd.store.links import Link
from notifyd.store.timelines import Timeline

BLOCKED = (State.APPROVAL, State.ERROR, State.QUESTION)
URGENCY = {state: rank for rank, state in enumerate(State)}
MARKER_URGENCY = {"!": 0, "?": 1, "✓": 2, None: 3}


class Standing(Struct, frozen=True):
    timeline: Timeline
    status: Status
    unread: int
    stale: bool = False


def is_stale(linked: dict[str, Link], timeline: Timeline) -> bool:
    """Whether the link to its machine is down, so that this is only the last that was heard."""
    return bool(timeline.place.far_id) and not (timeline.host in linked and linked[timeline.host].up)


def host_name(stored: str) -> str:
    # This machine is stored without its name, which on a laptop changes with the network.
    return stored or os.uname().nodename


def standings(db: Database, now: int) -> list[Standing]:
    found, linked = [], links.listed(db)
    for timeline in timelines.live(db):
        pid = timeline.place.pid
        if pid and not processes.lives(pid, timeline.ts, timeline.place.started):
            continue  # the daemon, if it is up, is about to notice too
        dismissed = entries.dismissed_among(db, pending_rows(timeline.state))
        if shown := status(timeline.state, now, alive=bool(pid or timeline.place.far_id), dismissed=dismissed):
            found.append(Standing(timeline, shown, entries.unread(db, timeline.id), is_stale(linked, timeline)))
    return sorted(found, key=lambda standing: _urgency(standing.status))


def _urgency(shown: Status) -> tuple[int, int, int]:
    longest_wait_or_newest = shown.since if shown.state in BLOCKED else -shown.since
    return MARKER_URGENCY[shown.marker], URGENCY[shown.state], longest_wait_or_newest


def find_session(among: list[Standing], name: str, by_prefix: bool = True) -> Standing:
    """By its id, its project, or the start of its id."""
    found = (
        [each for each in among if each.timeline.session_id == name]
        or [
            each
            for each in among
            if name in (each.timeline.place.project, f"{each.timeline.place.project}@{each.timeline.host}")
        ]
        or [each for each in among if name and by_prefix and each.timeline.session_id.startswith(name)]
    )
    if not found:
        raise Problem(f"No session is called {name!r}. `fleet sessions` lists them.")
    if len(found) > 1:
        candidates = ", ".join(f"{each.timeline.session_id} ({each.timeline.agent})" for each in found)
        raise Problem(f"{name!r} fits several sessions: {candidates}. Give one id.")
    return found[0]
