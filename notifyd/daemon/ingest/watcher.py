"""Noticing what no hook reports: an agent that died, and changes that only its own files show."""

import logging
import math
import sqlite3
from dataclasses import dataclass

import anyio
from msgspec.structs import replace

from hooks.agents.registry import adapter_for
from hooks.events import Event, Kind
from hooks.hints import Hints
from hooks.payload import fingerprint
from hooks.report import Report, shorten
from notifyd.model.sessions import State
from notifyd.model.timeline import Timeline
from notifyd.store import timelines
from notifyd.store.ledger import Ledger
from notifyd.store.writer import Changes

log = logging.getLogger(__name__)

# These files are polled: they come and go with sessions, and macOS reports no change to a file that is kept open.
HINT_SECS = 0.25
PROCESS_SECS = 1.0
CATCH_UP_SECS = 1.0


@dataclass
class WatchedSession:
    timeline: Timeline
    hints: Hints | None

    @property
    def needs_hints(self) -> bool:
        state = self.timeline.state
        return self.hints is not None and (state.phase is State.RUNNING or bool(state.requests))


Findings = list[tuple[WatchedSession, list[Event]]]


class Watcher:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._watched: dict[int, WatchedSession] = {}
        self._news, self._hurry = anyio.Event(), anyio.Event()
        self._next_reading = anyio.Event()  # It is set when a reading that has not yet begun is over.
        for timeline in timelines.live(ledger.writer.db):
            self._follow(timeline)
        ledger.writer.commits.listeners.append(self._on_commit)

    def _on_commit(self, changes: Changes) -> None:
        for timeline in changes.timelines.values():
            self._follow(timeline)

    def _follow(self, timeline: Timeline) -> None:
        place, watched = timeline.place, self._watched.pop(timeline.id, None)
        if timeline.state.phase is State.ENDED or not (place.pid or place.hint_file):
            return
        was = watched.timeline.place if watched else None
        if not (watched and was and (was.pid, was.hint_file) == (place.pid, place.hint_file)):
            hints = adapter_for(timeline.agent).hints(timeline.session_id, place.hint_file) if place.hint_file else None
            watched = WatchedSession(timeline, hints)
        watched.timeline = timeline
        self._watched[timeline.id] = watched
        self._news.set()

    def _needing_hints(self) -> list[WatchedSession]:
        return [each for each in self._watched.values() if each.needs_hints]

    async def run(self) -> None:
        processes_due = 0.0
        while True:
            if not (self._needing_hints() or self._hurry.is_set()):
                self._news = anyio.Event()
                with anyio.move_on_after(PROCESS_SECS if self._watched else math.inf):
                    await self._news.wait()
            with anyio.move_on_after(HINT_SECS):
                await self._hurry.wait()
            reading, self._next_reading, self._hurry = self._next_reading, anyio.Event(), anyio.Event()
            try:
                if sessions := self._needing_hints():
                    self._record(await anyio.to_thread.run_sync(_poll, sessions, abandon_on_cancel=True))
                if anyio.current_time() >= processes_due:
                    processes_due = anyio.current_time() + PROCESS_SECS
                    self._end_the_dead()
            except sqlite3.Error as error:
                log.error("Cannot write to the database: %s", error)
            finally:
                reading.set()

    async def catch_up(self) -> None:
        """Wait until the files have been read afresh, unless their disk hangs."""
        if self._needing_hints():
            self._hurry.set()
            with anyio.move_on_after(CATCH_UP_SECS):
                await self._next_reading.wait()

    def read_hints(self) -> None:
        """Read the files here and now. This blocks, so it is for the time before the daemon serves."""
        self._record(_poll(self._needing_hints()))

    def is_asking(self, timeline_id: int) -> bool:
        if not (watched := self._watched.get(timeline_id)) or not watched.hints or not watched.timeline.place.pid:
            return False
        return watched.hints.is_asking and not watched.timeline.has_lost_its_agent

    def _record(self, findings: Findings) -> None:
        for watched, events in findings:
            # A file also holds earlier turns, and those of a session before it was resumed.
            state = watched.timeline.state
            start = min([state.since, *(request.ts for request in state.requests)])
            self._ledger.record([_report(watched.timeline, event) for event in events if start <= event.ts < 2**47])

    def _end_the_dead(self) -> None:
        for timeline in [each.timeline for each in self._watched.values()]:
            if timeline.has_lost_its_agent:
                self._ledger.note(timeline.id, Event(Kind.END))


def _poll(sessions: list[WatchedSession]) -> Findings:
    return [(each, events) for each in sessions if each.hints and (events := each.hints.poll())]


def _report(timeline: Timeline, event: Event) -> Report:
    uid = fingerprint(timeline.id, event)  # It is the same after a restart, when the file is read again.
    event = replace(event, uid=uid, summary=shorten(event.summary))
    return Report(timeline.host, timeline.agent, timeline.session_id, f"transcript:{event.kind}", event, timeline.place)
