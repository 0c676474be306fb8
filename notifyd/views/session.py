"""The view of a session, and the list of those that are worth showing now."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hooks.events import Kind
from notifyd.clock import now_ms
from notifyd.errors import Problem
from notifyd.model.sessions import MARKERS, STATE_OF_ROW, State, Status, pending_rows, status
from notifyd.model.timeline import Timeline
from notifyd.store import entries, links, timelines
from notifyd.store.database import Database
from notifyd.store.entries import Entry
from notifyd.store.links import Link
from notifyd.views.labels import BADGES, host_name, where

BLOCKED = (State.APPROVAL, State.ERROR, State.QUESTION)
URGENCY = {state: rank for rank, state in enumerate(State)}
MARKER_URGENCY = {"!": 0, "?": 1, "✓": 2, None: 3}
COLUMNS = (
    *("session_id", "agent", "host", "cwd", "project", "state", "marker", "unread", "summary"),
    *("since", "snoozed_until", "stale"),
)


class SessionView(Struct, frozen=True):
    timeline: Timeline
    status: Status
    unread: int
    stale: bool = False

    @property
    def label(self) -> str:
        return where(self.timeline.place.project, self.timeline.host)

    @property
    def badge(self) -> str:
        return BADGES[self.status.state]

    @property
    def summary(self) -> str:
        return f"(stale) {self.status.summary}" if self.stale else self.status.summary

    @property
    def waited_ms(self) -> int:
        return now_ms() - self.status.since

    @property
    def snoozed_until(self) -> int | None:
        return self.timeline.snoozed_until if self.timeline.snoozed_until > now_ms() else None

    def showing(self, request: Entry) -> "SessionView":
        """The same session, with one of its open requests on top."""
        state = STATE_OF_ROW[Kind(request.kind)]
        shown = Status(state, MARKERS[state], request.ts, request.summary, request.uid)
        return replace(self, status=shown, unread=int(not request.read))

    def to_json(self) -> dict[str, Any]:
        timeline, place, shown = self.timeline, self.timeline.place, self.status
        values = (
            *(timeline.session_id, timeline.agent, host_name(timeline.host), place.cwd, place.project),
            *(shown.state, shown.marker, self.unread, shown.summary, shown.since, self.snoozed_until, self.stale),
        )
        return dict(zip(COLUMNS, values, strict=True))


def is_stale(linked: dict[str, Link], timeline: Timeline) -> bool:
    """Whether the link to its machine is down, so that this is only the last that was heard."""
    return bool(timeline.place.far_id) and not (timeline.host in linked and linked[timeline.host].up)


def list_sessions(db: Database, now: int) -> list[SessionView]:
    """The most urgent come first."""
    found, linked = [], links.listed(db)
    for timeline in timelines.live(db):
        if timeline.has_lost_its_agent:
            continue  # The daemon, if it is up, is about to notice too.
        dismissed = entries.dismissed_among(db, pending_rows(timeline.state))
        is_known_to_live = bool(timeline.place.pid or timeline.place.far_id)
        if shown := status(timeline.state, now, is_known_to_live, dismissed):
            found.append(SessionView(timeline, shown, entries.unread(db, timeline.id), is_stale(linked, timeline)))
    return sorted(found, key=lambda session: _urgency(session.status))


def _urgency(shown: Status) -> tuple[int, int, int]:
    longest_wait_or_newest = shown.since if shown.state in BLOCKED else -shown.since
    return MARKER_URGENCY[shown.marker], URGENCY[shown.state], longest_wait_or_newest


def find_session(among: list[SessionView], name: str, by_prefix: bool = True) -> SessionView:
    """The session with this id, or else of this project, or else with an id that starts like this."""
    found = (
        [each for each in among if each.timeline.session_id == name]
        or [each for each in among if name in (each.timeline.place.project, each.label)]
        or [each for each in among if name and by_prefix and each.timeline.session_id.startswith(name)]
    )
    if not found:
        raise Problem(f"No session is called {name!r}. `fleet sessions` lists them.")
    if len(found) > 1:
        candidates = ", ".join(f"{each.timeline.session_id} ({each.timeline.agent})" for each in found)
        raise Problem(f"{name!r} fits several sessions: {candidates}. Give one id.")
    return found[0]
