"""Noticing what no hook reports: an agent that died, and changes that only its own files show."""

import logging
import math
import sqlite3
from dataclasses import dataclass

import anyio
from msgspec.structs import replace

from hooks.events import Event, Kind
from hooks.hints import Hints
from hooks.payload import fingerprint
from hooks.registry import adapter_for
from hooks.report import Report, shorten
from notifyd import processes
from notifyd.clock import now_ms
from notifyd.daemon.ledger import Changes, Ledger
from notifyd.sessions import State
from notifyd.store import timelines
from notifyd.store.timelines import Timeline

log = logging.getLogger(__name__)

# These files are polled: they come and go with sessions, and macOS reports no change to a file that is kept open.
HINT_SECS = 0.25
PROCESS_SECS = 1.0


@dataclass
class Post:
    timeline: Timeline
    hints: Hints | None

    @property
    def is_alive(self) -> bool:
        place = self.timeline.place
        return bool(place.pid) and processes.lives(place.pid, self.timeline.ts, place.started)

    @property
    def needs_hints(self) -> bool:
        state = self.timeline.state
        return self.hints is not None and (state.phase is State.RUNNING or bool(state.requests))


class Lookout:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._posts: dict[int, Post] = {}
        self._news = anyio.Event()
        for timeline in timelines.live(ledger.db):
            self._follow(timeline)
        ledger.listeners.append(self._on_commit)

    def _on_commit(self, changes: Changes) -> None:
        for timeline in changes.timelines.values():
            self._follow(timeline)

    def _follow(self, timeline: Timeline) -> None:
        place, post = timeline.place, self._posts.pop(timeline.id, None)
        if timeline.state.phase is State.ENDED or not (place.pid or place.hint_file):
            return
        if not post or (post.timeline.place.pid, post.timeline.place.hint_file) != (place.pid, place.hint_file):
            hints = adapter_for(timeline.agent).hints(timeline.session_id, place.hint_file) if place.hint_file else None
            post = Post(timeline, hints)
        post.timeline = timeline
        self._posts[timeline.id] = post
        self._news.set()

    async def run(self) -> None:
        processes_due = 0.0
        while True:
            if not any(post.needs_hints for post in self._posts.values()):
                self._news = anyio.Event()
                with anyio.move_on_after(PROCESS_SECS if self._posts else math.inf):
                    await self._news.wait()
            await anyio.sleep(HINT_SECS)
            try:
                self.read_hints()
                if anyio.current_time() >= processes_due:
                    processes_due = anyio.current_time() + PROCESS_SECS
                    self._end_the_dead()
            except sqlite3.Error as error:
                log.error("Cannot write to the database: %s", error)

    def is_asking(self, timeline_id: int) -> bool:
        post = self._posts.get(timeline_id)
        return bool(post and post.is_alive and post.hints and post.hints.is_asking)

    def read_hints(self) -> None:
        for post in list(self._posts.values()):
            if post.hints and post.needs_hints and (events := post.hints.poll()):
                # A file also holds earlier turns, and those of a session before it was resumed.
                state = post.timeline.state
                start = min([state.since, *(request.ts for request in state.requests)])
                self._ledger.record([_report(post.timeline, event) for event in events if start <= event.ts < 2**47])

    def _end_the_dead(self) -> None:
        for post in list(self._posts.values()):
            if post.timeline.place.pid and not post.is_alive:
                self._ledger.note(post.timeline.id, Event(Kind.END, ts=max(now_ms(), post.timeline.ts)))


def _report(timeline: Timeline, event: Event) -> Report:
    uid = fingerprint(timeline.id, event)  # the same after a restart, when the file is read again
    event = replace(event, uid=uid, summary=shorten(event.summary))
    return Report(timeline.host, timeline.agent, timeline.session_id, f"transcript:{event.kind}", event, timeline.place)
