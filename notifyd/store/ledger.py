"""Turning what happened into stored state: each session's steps, the inbox's rows, and the requests that are held."""

from collections.abc import Collection

from msgspec.structs import replace

from hooks.agents.registry import adapter_for
from hooks.decisions import Decision, FullRequest, Wait
from hooks.events import REQUESTS, Block, Event, Kind, Place
from hooks.payload import as_object
from hooks.report import Report, shorten
from hooks.shim import new_id
from notifyd import liveness
from notifyd.clock import now_ms
from notifyd.config import Settings
from notifyd.model import holding
from notifyd.model.deadlines import Deadline
from notifyd.model.holding import Cause
from notifyd.model.sessions import WINDOW, Session, State, is_news, pending_rows, seen_rows
from notifyd.model.timeline import Timeline
from notifyd.store import entries, outcomes, requests, timelines
from notifyd.store.database import Database
from notifyd.store.requests import Outcome, Record
from notifyd.store.retention import Pruner
from notifyd.store.writer import NewRow, Writer
from notifyd.terminals import chooser

MAX_INTENTS = 64
TWINS_WITHIN = 900  # This many milliseconds is less than a hook waits behind another call's.
SCRIPT = "script"  # This is the agent of a session that exists only for a script's requests.
EVENT_OF_OUTCOME = {Outcome.APPROVED: Kind.ALLOWED, Outcome.ANSWERED: Kind.ALLOWED, Outcome.DENIED: Kind.DENIED}


class Ledger:
    def __init__(self, writer: Writer, settings: Settings) -> None:
        self.writer, self._db, self._settings = writer, writer.db, settings
        self._pruner = Pruner(writer, settings)
        self._intents: dict[tuple[int, tuple[str, ...]], Event] = {}

    def record(self, reports: Collection[Report]) -> None:
        with self.writer.transaction():
            for report in reports:
                self._record(report)

    def _record(self, report: Report) -> None:
        timeline = timelines.of_report(self._db, report)
        if timelines.has_step(self._db, timeline, report.event.uid):
            return
        if report.event.ts >= timeline.ts or not timeline.place.cwd:
            timeline = replace(timeline, place=_moved(timeline.place, report))
        event = self._with_intent(timeline, report.event)
        if (cause := self.cause_of(report)) and report.wait:
            event = _as_held(event, report, report.wait)
        elif event.kind in REQUESTS and timeline.place.headless:  # Nobody is being asked.
            event = Event(Kind.WORKING, ts=event.ts, uid=event.uid, owner=event.owner)
        if event.kind is Kind.START:
            self._end_others_in_process(timeline, event.ts)
        before, timeline = self._step(timeline, event)
        if is_news(before, event):
            self._add_row(timeline, replace(report, event=event))
        if cause and report.wait:
            self._hold(timeline, report, report.wait, cause)
            if report.oversized and (record := requests.by_id(self._db, event.uid)):
                denial = adapter_for(report.agent).output(Decision(False, event.summary), {})
                self.end_hold(record, Outcome.DENIED, "daemon", event.summary, denial)

    def cause_of(self, report: Report) -> Cause:
        """Why the hook of this report would be held. A managed run needs that, whichever routes are on."""
        cause = cause_of(self._db, report, self._settings.away)
        return cause if cause is Cause.MANAGED or "hook" in self._settings.config.approvals.routes else Cause.NONE

    def is_announced(self, timeline_id: int, calls: tuple[str, ...]) -> bool:
        """Whether the agent has announced this call, and has neither asked about it nor finished it."""
        return (timeline_id, calls) in self._intents

    def _hold(self, timeline: Timeline, report: Report, wait: Wait, cause: Cause) -> None:
        for request in timeline.state.requests:
            if report.event.uid in (request.uid, request.twin):
                requests.hold(self._db, request.uid, report.event.uid, cause, wait.pid, report.payload, wait.started)
                self.writer.changes.holds.add(request.uid)

    def end_hold(
        self,
        record: Record,
        outcome: Outcome,
        via: str = "",
        words: str = "",
        output: str = "",
        deadline: Deadline | None = None,
    ) -> None:
        """`output` is what the waiting hook prints."""
        kind, session = EVENT_OF_OUTCOME.get(outcome, Kind.RELEASED), record.entry.session or 0
        event = Event(kind, ts=max(now_ms(), record.entry.ts), target=record.entry.uid)
        with self.writer.transaction(deadline):
            requests.settle(self._db, record.entry.uid, outcome, via, event.ts, words, output)
            self.writer.changes.holds.add(record.entry.uid)
            self.note(session, event)
            timeline = self.writer.changes.timelines.get(session)
            if timeline and timeline.agent == SCRIPT and not timeline.state.requests:
                self.note(session, Event(Kind.END))

    def _with_intent(self, timeline: Timeline, event: Event) -> Event:
        """A prompt that comes as one line of text takes its detail and owner from the call announced before it."""
        key = (timeline.id, event.calls)
        if event.kind is Kind.INTENT:
            # Of two such calls at once, a prompt does not say which it is about.
            twin = self._intents.get(key)
            is_ambiguous = twin and twin.tool_input != event.tool_input and event.ts - twin.ts < TWINS_WITHIN
            self._intents[key] = replace(event, tool="", detail=()) if is_ambiguous else event
            if len(self._intents) > MAX_INTENTS:
                del self._intents[next(iter(self._intents))]
        elif (intent := self._intents.pop(key, None)) and event.kind is Kind.APPROVAL and intent.tool:
            return replace(
                event, owner=intent.owner, detail=intent.detail, tool=intent.tool, tool_input=intent.tool_input
            )
        return event

    def _end_others_in_process(self, timeline: Timeline, ts: int) -> None:
        if timeline.place.pid and not timeline.place.shared:
            for other in timelines.live(self._db, timeline.place.pid):
                if other.id != timeline.id and other.agent == timeline.agent:
                    self.note(other.id, Event(Kind.END, ts=ts))

    def _step(self, timeline: Timeline, event: Event) -> tuple[Session, Timeline]:
        was = timeline.state
        before, timeline = timelines.add_step(self._db, timeline, event, now_ms())
        self._follow_up(was, timeline, event)
        return before, timeline

    def adopt(self, timeline: Timeline, state: Session) -> None:
        """Take a state that a linked machine has worked out."""
        was, timeline = timeline.state, replace(timeline, state=state, ts=now_ms())
        timelines.save(self._db, timeline)
        entries.set_flag(self._db, "open", True, {each.uid for each in state.requests} - pending_rows(was))
        is_prompted = state.prompted_at > was.prompted_at
        cause = Kind.END if state.phase is State.ENDED else Kind.PROMPT if is_prompted else Kind.WORKING
        self._follow_up(was, timeline, Event(cause, ts=state.prompted_at if is_prompted else now_ms()))
        self._deal_with(seen_rows(state))

    def _follow_up(self, was: Session, timeline: Timeline, event: Event) -> None:
        """Bring the rows and requests in line with a session's new state."""
        self.writer.changes.timelines[timeline.id] = timeline
        over = pending_rows(was) - pending_rows(timeline.state)
        if event.kind is Kind.PROMPT:
            entries.read_followed_up(self._db, timeline.id, event.ts)
        if not (over or was.answered):
            return
        closed = over & {request.uid for request in was.requests}
        entries.set_flag(self._db, "open", False, closed)
        entries.set_flag(self._db, "read", True, closed)
        outcomes.close(self._db, closed, event)
        outcomes.correct(self._db, was, timeline.state, event)
        self.writer.changes.holds |= closed
        self._deal_with(over)

    def _add_row(self, timeline: Timeline, report: Report) -> None:
        event = report.event
        pending = event.uid in pending_rows(timeline.state)
        is_request = event.kind in REQUESTS
        entry = entries.of_report(report, timeline.id, is_request and pending, is_request and not pending, False)
        entry = entries.add(self._db, entry, entries.content_of(report))
        if event.kind in (Kind.APPROVAL, Kind.QUESTION):
            requests.add(self._db, entry.uid)
            # The whole input can be large. A pane needs it, and so does a server that repeats a request without it.
            is_needed = timeline.place.shared or chooser.reported(timeline.place)
            if pending and event.tool and not report.oversized and is_needed:
                requests.update(self._db, entry.uid, _full_request(report))
            outcomes.close(self._db, () if pending else [entry.uid], event)
        if pending:
            self.raise_alert(NewRow(entry, event.may_pass))
        else:
            self._pruner.rows_added += 1

    def raise_alert(self, alert: NewRow) -> None:
        self.writer.changes.raised[alert.entry.uid] = alert
        self._pruner.rows_added += 1

    def _deal_with(self, uids: Collection[str]) -> None:
        self.writer.changes.dealt_with.update(uids)
        for uid in uids:
            self.writer.changes.raised.pop(uid, None)

    def note(self, timeline_id: int, event: Event) -> None:
        """Add an event that no hook sent."""
        with self.writer.transaction():
            if (timeline := timelines.by_id(self._db, timeline_id)) and not timeline.place.far_id:
                self._step(timeline, replace(event, ts=event.ts or now_ms(), uid=new_id()))

    def see(self, timeline_id: int) -> None:
        with self.writer.transaction():
            self.note(timeline_id, Event(Kind.SEEN))
            entries.read_session(self._db, timeline_id)
            if timeline := self.writer.changes.timelines.get(timeline_id):
                self._deal_with(seen_rows(timeline.state))

    def snooze(self, timeline_id: int, until: int) -> None:
        with self.writer.transaction():
            timelines.snooze(self._db, timeline_id, until)
            self.writer.changes.snoozed = True

    def mark(self, ids: Collection[int], read: bool | None, dismissed: bool | None) -> None:
        with self.writer.transaction():
            uids = [entry.uid for entry in entries.by_ids(self._db, ids)]
            if read is not None:
                entries.set_flag(self._db, "read", read, uids)
            if dismissed is not None:
                entries.set_flag(self._db, "dismissed", dismissed, uids)
            if dismissed:
                self._deal_with(uids)
            elif dismissed is not None:
                self.writer.changes.brought_back.update(uids)

    def tidy(self) -> None:
        """End the sessions that have long been quiet, and delete what is too old."""
        with self.writer.transaction():
            for timeline in timelines.live(self._db):
                is_still_asking = timeline.state.requests and timeline.place.pid
                if now_ms() - timeline.ts >= WINDOW and not is_still_asking:
                    self.note(timeline.id, Event(Kind.END, ts=timeline.ts))
            self.prune_rows()
            self._pruner.prune_sessions()

    def prune_rows(self) -> None:
        self._pruner.prune_rows()


def cause_of(db: Database, report: Report, away: bool) -> Cause:
    wait = report.wait
    if not wait or wait.started == liveness.GONE:
        return Cause.NONE
    # An agent that the managed one started inherits its variables, but has that session's process above it.
    is_managed = bool(wait.managed_by) and not any(timelines.live(db, pid) for pid in wait.launchers)
    cause = holding.cause_for(wait.asks, away and not wait.has_other_route, is_managed, wait.hold_all)
    # Nobody can decide on an input that cannot be shown. A managed one is taken all the same, to be denied.
    return Cause.NONE if report.oversized and cause is not Cause.MANAGED else cause


def _full_request(report: Report) -> FullRequest:
    """Only a hook can pass one of the agent's suggestions on, and a hook's request is read from its payload."""
    event, choices = report.event, adapter_for(report.agent).choices(as_object(report.payload))
    return FullRequest(event.tool, event.tool_input, event.detail, replace(choices, grants=()))


def _as_held(event: Event, report: Report, wait: Wait) -> Event:
    kind = Kind.APPROVAL if event.kind is Kind.INTENT else event.kind
    event = replace(event, kind=kind, hold=holding.RULES[wait.asks].hold, may_pass=False)
    if not report.oversized:
        return event
    why = f"{event.tool or 'A call'} was denied, as notifyd cannot read its input: {report.fault}."
    return replace(event, summary=shorten(why), detail=(Block("text", why),))


def _moved(known: Place, report: Report) -> Place:
    """Other senders say less than the shim does, and must not erase what it said."""
    told = report.place
    return replace(
        told if report.from_shim else known, cwd=told.cwd or known.cwd, project=told.project or known.project
    )
