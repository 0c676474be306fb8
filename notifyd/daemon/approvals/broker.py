"""Held requests: keeping each one's hook waiting until there is something to tell it."""

import logging
import math
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

import anyio

from hooks.agents.registry import adapter_for
from hooks.decisions import Decision
from notifyd.clock import DAY, SECOND, now_ms
from notifyd.config import Settings
from notifyd.errors import BadRequest
from notifyd.home import Home
from notifyd.model.deadlines import Deadline
from notifyd.model.holding import Cause
from notifyd.store import links, requests
from notifyd.store.ledger import Ledger
from notifyd.store.requests import Outcome, Record
from notifyd.store.writer import Changes
from notifyd.views import held
from notifyd.views.request import RequestView

log = logging.getLogger(__name__)

SWEEP_SECS = 0.5
REDIAL_GRACE_SECS = 3  # Hooks dial every 500 ms.


class WaitingHook(Protocol):
    """The connection on which a hook waits."""

    def has_hung_up(self) -> bool: ...

    async def closed(self) -> None: ...


class Broker:
    def __init__(self, home: Home, settings: Settings, ledger: Ledger, catch_up: Callable[[], Awaitable[None]]) -> None:
        self._home, self._settings, self._ledger, self._db = home, settings, ledger, ledger.writer.db
        self.catch_up = catch_up
        self._attending: dict[WaitingHook, str] = {}  # Each is listed with the uid of its request.
        self._expiries: dict[str, Deadline] = {}
        self._wakers: dict[str, anyio.Event] = {}
        self._news = anyio.Event()
        settings.away = home.away.exists()
        ledger.writer.commits.listeners.append(self._on_commit)

    def _on_commit(self, changes: Changes) -> None:
        for uid in changes.holds:
            if waker := self._wakers.pop(uid, None):
                waker.set()
            self._news.set()

    async def attend(self, record: Record, connection: WaitingHook) -> Record | None:
        """Stay with a hook until its request is no longer held, and return that. None if the hook left first."""
        uid = record.entry.uid

        async def until_settled() -> None:
            while (current := requests.by_uid(self._db, uid)) and current.held:
                await self._wakers.setdefault(uid, anyio.Event()).wait()
            tasks.cancel_scope.cancel()

        self._attending[connection], self._expiries[uid] = uid, self._expiry(record)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(until_settled)
                await connection.closed()
                tasks.cancel_scope.cancel()
        finally:
            del self._attending[connection]
        if (settled := requests.by_uid(self._db, uid)) and settled.held:
            if uid not in self._attending.values():
                self._ledger.end_hold(settled, Outcome.GONE)
            return None
        return settled

    async def sweep(self) -> None:
        """Ends the holds that have lasted too long, and those whose hook never came back."""
        unattended_since: dict[str, float] = {}
        while True:
            self._news, now = anyio.Event(), anyio.current_time()
            try:
                records = self._ours()
                self._expiries = {record.entry.uid: self._expiry(record) for record in records}
                unattended = self._expiries.keys() - self._attending.values()
                unattended_since = {uid: unattended_since.get(uid, now) for uid in unattended}
                for record in records:
                    self._end_if_due(record, now - unattended_since.get(record.entry.uid, now))
                next_due = min((expiry.seconds_left for expiry in self._expiries.values()), default=math.inf)
            except sqlite3.Error as error:
                log.error("Cannot write to the database: %s", error)
                next_due = 0
            await anyio.sleep(SWEEP_SECS)
            with anyio.move_on_after(0 if unattended_since else min(next_due - SWEEP_SECS, 60)):
                await self._news.wait()

    def _ours(self) -> list[Record]:
        """The requests that are held here. A linked machine holds its own."""
        linked = links.listed(self._db)
        return [record for record in requests.held(self._db) if record.entry.host not in linked]

    def _expiry(self, record: Record) -> Deadline:
        """It is set once, by the steady clock, so that a step of the date neither ends nor lengthens a hold."""
        if known := self._expiries.get(record.entry.uid):
            return known
        lasts = self._settings.config.approvals.managed_timeout_secs if record.cause is Cause.MANAGED else DAY / SECOND
        return Deadline.after(lasts - max(now_ms() - record.entry.ts, 0) / SECOND)

    def _end_if_due(self, record: Record, unattended_secs: float) -> None:
        if unattended_secs and (
            not held.is_waiting(record) or (not record.hook_pid and unattended_secs > REDIAL_GRACE_SECS)
        ):
            self._ledger.end_hold(record, Outcome.GONE)
        elif self._expiry(record).seconds_left > 0:
            return
        elif record.cause is Cause.MANAGED:
            self._deliver(held.read(self._db, record), Decision(False, "Nobody approved this in time."), "timeout")
        else:
            self._ledger.end_hold(record, Outcome.EXPIRED)

    async def _reachable(self, name: str) -> Record:
        """Nothing may be awaited between this and the decision: that is what gives a race one winner."""
        give_up = anyio.current_time() + REDIAL_GRACE_SECS
        record = held.find(self._db, name)
        while not any(uid == record.entry.uid and not hook.has_hung_up() for hook, uid in self._attending.items()):
            if anyio.current_time() > give_up:
                raise held.Miss(f"The hook of request {record.short_id} does not answer. Try again.", record)
            await anyio.sleep(0.02)
            record = held.find(self._db, record.id)
        return record

    async def decide(
        self,
        name: str,
        allow: bool,
        via: str,
        reason: str = "",
        answers: Sequence[str] = (),
        grants: Sequence[int] = (),
        deadline: Deadline | None = None,
    ) -> Record:
        """`grants` count from 1 among those that the agent suggested."""
        asked = held.read(self._db, await self._reachable(name))
        questions, offered = asked.choices.questions, asked.choices.grants
        if allow and (len(answers) != len(questions) or not all(map(str.strip, answers))):
            wanted = f"It takes {len(questions)} answer(s): use `fleet answer {asked.record.short_id}`."
            raise BadRequest(wanted if questions else "It asks no question: approve or deny it.")
        if not all(allow and 0 < number <= len(offered) for number in grants):
            raise BadRequest(f"The agent made {len(offered)} suggestion(s), and they go with an approval only.")
        picked = tuple(offered[number - 1] for number in dict.fromkeys(grants))
        self._deliver(asked, Decision(allow, reason, tuple(answers) if allow else (), picked), via, deadline)
        return asked.record

    def _deliver(self, asked: RequestView, decision: Decision, via: str, deadline: Deadline | None = None) -> None:
        outcome = Outcome.ANSWERED if decision.answers else Outcome.APPROVED if decision.allow else Outcome.DENIED
        words = "; ".join([*decision.answers, *(grant.words for grant in decision.grants)]) or decision.reason
        output = adapter_for(asked.record.entry.agent).output(decision, asked.payload)
        self._ledger.end_hold(asked.record, outcome, via, words, output, deadline)

    async def release(self, name: str, via: str, deadline: Deadline | None = None) -> Record:
        record = held.find(self._db, name)
        self._ledger.end_hold(record, Outcome.RELEASED, via, deadline=deadline)
        return record

    def set_away(self, away: bool) -> list[Record]:
        """Returns what it released."""
        released = [] if away else [record for record in self._ours() if record.cause is Cause.AWAY]
        self._home.switch(self._home.away, away)
        self._settings.away = away
        for record in released:
            self._ledger.end_hold(record, Outcome.RELEASED, "away switch")
        self._ledger.writer.commits.announce()
        return released
