"""Every change to the store, and telling the rest of the daemon once it is committed."""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import anyio
from msgspec.structs import replace

from hooks.decisions import Decision
from hooks.events import REQUESTS, Block, Event, Kind, Place
from hooks.registry import adapter_for
from hooks.report import Report, shorten
from hooks.shim import new_id
from notifyd.alerts.alert import Alert
from notifyd.clock import DAY, now_ms
from notifyd.config import Config
from notifyd.daemon import holding, outcomes, supervision
from notifyd.daemon.group_commit import GroupCommit
from notifyd.deadlines import Deadline
from notifyd.sessions import WINDOW, Session, State, is_news, pending_rows, seen_rows
from notifyd.store import entries, messages, requests, timelines
from notifyd.store.database import Database, Files
from notifyd.store.requests import Cause, Outcome, Record
from notifyd.store.timelines import Timeline

MAX_INTENTS = 64
SCRIPT = "script"  # This is the agent of a session that exists only for a script's requests.


@dataclass
class Changes:
    """What one transaction did."""

    raised: dict[str, Alert] = field(default_factory=dict)  # new rows that are still pending, by uid
    snoozed: bool = False
    brought_back: set[str] = field(default_factory=set)
    dealt_with: set[str] = field(default_factory=set)
    holds: set[str] = field(default_factory=set)  # the uids of rows whose hold began or may have ended
    timelines: dict[int, Timeline] = field(default_factory=dict)


class Ledger:
    def __init__(self, db: Database, config: Config, files: Files | None = None) -> None:
        self.db, self._files = db, files
        self.on_failure: Callable[[Exception], None] = lambda error: None
        self.config = config
        self.away = False
        self.changed = anyio.Event()  # set at the next commit
        self.listeners: list[Callable[[Changes], None]] = []
        self.together = GroupCommit(self.transaction).run
        self._unpruned = 0
        self._changes = Changes()
        self._intents: dict[tuple[int, tuple[str, ...]], Event] = {}

    @contextmanager
    def transaction(self, deadline: Deadline | None = None) -> Iterator[None]:
        """Nothing may be awaited inside: that is what makes each operation atomic."""
        if self.db.in_transaction:
            yield
            return
        try:
            if self._files and not self._files.are_in_place():
                raise sqlite3.OperationalError("its file was deleted or replaced")
            with self._outermost():
                yield
                if deadline:
                    deadline.check()
        except sqlite3.Error as error:
            self.on_failure(error)
            raise

    @contextmanager
    def _outermost(self) -> Iterator[None]:
        changes = self._changes = Changes()
        written = self.db.total_changes
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield
            # In a flood, pruning waits for a hundredth of the cap, or for the record of the alerts just after.
            retention = self.config.retention
            is_due = 100 * self._unpruned >= min(retention.event_rows, retention.message_rows)
            if self._unpruned and (is_due or not changes.raised):
                self.prune_rows()
        if self.db.total_changes != written:
            self.announce(changes)

    def announce(self, changes: Changes | None = None) -> None:
        self.changed.set()
        self.changed = anyio.Event()
        for listener in self.listeners:
            try:
                listener(changes or Changes())
            except Exception as error:  # The change is committed, so its author must not be told that it failed.
                supervision.report("A part of the daemon missed a change", error)

    def record(self, reports: Collection[Report]) -> None:
        with self.transaction():
            for report in reports:
                self._record(report)

    def _record(self, report: Report) -> None:
        timeline = timelines.of_report(self.db, report)
        if timelines.has_step(self.db, timeline, report.event.uid):
            return
        if report.event.ts >= timeline.ts or not timeline.place.cwd:
            timeline = replace(timeline, place=_moved(timeline.place, report))
        event = self._with_intent(timeline, report.event)
        if (cause := holding.cause_of(self.db, report, self.away)) and report.wait:
            kind = Kind.APPROVAL if event.kind is Kind.INTENT else event.kind
            event = replace(event, kind=kind, hold=holding.HOLDS[report.wait.asks], may_pass=False)
            if report.oversized:
                why = f"{event.tool or 'A call'} was denied, as notifyd cannot read its input: {report.fault}."
                event = replace(event, summary=shorten(why), detail=(Block("text", why),))
        elif event.kind in REQUESTS and timeline.place.headless:
            event = Event(Kind.WORKING, ts=event.ts, uid=event.uid, owner=event.owner)  # nobody is being asked
        if event.kind is Kind.START:
            self._end_others_in_process(timeline, event.ts)
        before, timeline = self._step(timeline, event)
        if is_news(before, event):
            self._add_row(timeline, replace(report, event=event))
        if cause:
            self._hold(timeline, report, cause)
            if report.oversized and (record := requests.by_id(self.db, event.uid)):
                denial = adapter_for(report.agent).output(Decision(False, event.summary), {})
                self.end_hold(record, Outcome.DENIED, "daemon", event.summary, denial)

    def _hold(self, timeline: Timeline, report: Report, cause: Cause) -> None:
        for request in timeline.state.requests:
            if (wait := report.wait) and report.event.uid in (request.uid, request.twin):
                requests.hold(self.db, request.uid, report.event.uid, cause, wait.pid, report.payload, wait.started)
                self._changes.holds.add(request.uid)

    def end_hold(self, record: Record, outcome: Outcome, via: str = "", words: str = "", output: str = "") -> None:
        kinds = {Outcome.APPROVED: Kind.ALLOWED, Outcome.ANSWERED: Kind.ALLOWED, Outcome.DENIED: Kind.DENIED}
        event = Event(kinds.get(outcome, Kind.RELEASED), ts=max(now_ms(), record.entry.ts), target=record.entry.uid)
        with self.transaction():
            requests.settle(self.db, record.entry.uid, outcome, via, event.ts, words, output)
            self._changes.holds.add(record.entry.uid)
            self.note(record.entry.session or 0, event)
            timeline = self._changes.timelines.get(record.entry.session or 0)
            if timeline and timeline.agent == SCRIPT and not timeline.state.requests:
                self.note(timeline.id, Event(Kind.END))

    def _with_intent(self, timeline: Timeline, event: Event) -> Event:
        """A prompt that comes as one line of text takes its detail and owner from the call announced before it."""
        key = (timeline.id, event.calls)
        if event.kind is Kind.INTENT:
            self._intents[key] = event
            if len(self._intents) > MAX_INTENTS:
                del self._intents[next(iter(self._intents))]
        elif (intent := self._intents.pop(key, None)) and event.kind is Kind.APPROVAL:
            return replace(event, owner=intent.owner, detail=intent.detail, tool=intent.tool)
        return event

    def _end_others_in_process(self, timeline: Timeline, ts: int) -> None:
        if timeline.place.pid and not timeline.place.shared:
            for other in timelines.live(self.db, timeline.place.pid):
                if other.id != timeline.id and other.agent == timeline.agent:
                    self.note(other.id, Event(Kind.END, ts=ts))

    def _step(self, timeline: Timeline, event: Event) -> tuple[Session, Timeline]:
        was = timeline.state
        before, timeline = timelines.add_step(self.db, timeline, event, now_ms())
        self._follow_up(was, timeline, event)
        return before, timeline

    def adopt(self, timeline: Timeline, state: Session) -> None:
        """Take a state that a linked machine has worked out."""
        was, timeline = timeline.state, replace(timeline, state=state, ts=now_ms())
        timelines.save(self.db, timeline)
        entries.set_flag(self.db, "open", True, {each.uid for each in state.requests} - pending_rows(was))
        is_prompted = state.prompted_at > was.prompted_at
        cause = Kind.END if state.phase is State.ENDED else Kind.PROMPT if is_prompted else Kind.WORKING
        self._follow_up(was, timeline, Event(cause, ts=state.prompted_at if is_prompted else now_ms()))
        self._deal_with(seen_rows(state))

    def _follow_up(self, was: Session, timeline: Timeline, event: Event) -> None:
        self._changes.timelines[timeline.id] = timeline
        over = pending_rows(was) - pending_rows(timeline.state)
        if event.kind is Kind.PROMPT:
            entries.read_followed_up(self.db, timeline.id, event.ts)
        if not (over or was.answered):
            return
        closed = over & {request.uid for request in was.requests}
        entries.set_flag(self.db, "open", False, closed)
        entries.set_flag(self.db, "read", True, closed)
        outcomes.close(self.db, closed, event)
        outcomes.correct(self.db, was, timeline.state, event)
        self._changes.holds |= closed
        self._deal_with(over)

    def _add_row(self, timeline: Timeline, report: Report) -> None:
        event = report.event
        pending = event.uid in pending_rows(timeline.state)
        is_request = event.kind in REQUESTS
        entry = entries.of_report(report, timeline.id, is_request and pending, is_request and not pending, False)
        entry = entries.add(self.db, entry, entries.content_of(report))
        if event.kind in (Kind.APPROVAL, Kind.QUESTION):
            requests.add(self.db, entry.uid)
            outcomes.close(self.db, () if pending else [entry.uid], event)
        if pending:
            self.raise_alert(Alert(entry, event.may_pass))
        else:
            self._unpruned += 1

    def raise_alert(self, alert: Alert) -> None:
        self._changes.raised[alert.entry.uid] = alert
        self._unpruned += 1

    def _deal_with(self, uids: Collection[str]) -> None:
        self._changes.dealt_with.update(uids)
        for uid in uids:
            self._changes.raised.pop(uid, None)

    def note(self, timeline_id: int, event: Event) -> None:
        """Add an event that no hook sent."""
        with self.transaction():
            if (timeline := timelines.by_id(self.db, timeline_id)) and not timeline.place.far_id:
                self._step(timeline, replace(event, ts=event.ts or now_ms(), uid=new_id()))

    def see(self, timeline_id: int) -> None:
        with self.transaction():
            self.note(timeline_id, Event(Kind.SEEN))
            entries.read_session(self.db, timeline_id)
            if timeline := self._changes.timelines.get(timeline_id):
                self._deal_with(seen_rows(timeline.state))

    def snooze(self, timeline_id: int, until: int) -> None:
        with self.transaction():
            timelines.snooze(self.db, timeline_id, until)
            self._changes.snoozed = True

    def mark(self, ids: Collection[int], read: bool | None, dismissed: bool | None) -> None:
        with self.transaction():
            uids = [entry.uid for entry in entries.by_ids(self.db, ids)]
            if read is not None:
                entries.set_flag(self.db, "read", read, uids)
            if dismissed is not None:
                entries.set_flag(self.db, "dismissed", dismissed, uids)
            if dismissed:
                self._deal_with(uids)
            elif dismissed is not None:
                self._changes.brought_back.update(uids)

    def tidy(self) -> None:
        """What only the passing of time calls for."""
        now, retention = now_ms(), self.config.retention
        with self.transaction():
            for timeline in timelines.live(self.db):
                if now - timeline.ts < WINDOW or (timeline.state.requests and timeline.place.pid):
                    continue
                self.note(timeline.id, Event(Kind.END, ts=timeline.ts))
            self.prune_rows()
            timelines.prune(self.db, now - int(retention.event_days * DAY), retention.event_rows)

    def prune_rows(self) -> None:
        retention, self._unpruned = self.config.retention, 0
        entries.prune(self.db, now_ms() - int(retention.event_days * DAY), retention.event_rows)
        messages.prune(self.db, retention.message_rows)


def _moved(known: Place, report: Report) -> Place:
    """Other senders say less than the shim does, and must not erase what it said."""
    told = report.place
    return replace(
        told if report.from_shim else known, cwd=told.cwd or known.cwd, project=told.project or known.project
    )
