"""Operations on held requests."""

import os
from typing import Literal

import anyio
import msgspec

from notifyd import held
from notifyd.clock import now_ms
from notifyd.daemon.services import Name, Operation, Reply, Services, Timed, Words
from notifyd.deadlines import Deadline
from notifyd.errors import TooLate
from notifyd.store import requests
from notifyd.store.requests import Record

MIRROR_SECS = 0.5


class List(Operation):
    async def perform(self, services: Services) -> Reply:
        db, now = services.ledger.db, now_ms()
        return {
            "pending": [
                {
                    "id": asked.record.short_id,
                    "session_id": asked.record.entry.session_id,
                    "tool": asked.tool,
                    "context": _context(asked.tool_input),
                    "waiting_ms": max(now - asked.record.entry.ts, 0),
                }
                for asked in (held.read(db, record) for record in held.waiting(db))
            ]
        }


def _context(tool_input: object) -> str:
    return tool_input if isinstance(tool_input, str) else msgspec.json.encode(tool_input).decode()


def _match(record: Record | None, miss: str | None = None) -> Reply:
    names = {"id": record.short_id, "session_id": record.entry.session_id} if record else {}
    return {"matched": not miss, **names} | ({"miss": miss} if miss else {})


async def _relay(services: Services, record: Record, operation: Operation, deadline: Deadline) -> Reply | None:
    """Hand the operation to the linked machine that holds the request, if one does."""
    if not (follower := services.network.followers.get(record.entry.host)):
        return None
    fields = msgspec.to_builtins(operation)
    ours = {"id": record.id, "via": f"{fields['via']} on {os.uname().nodename}"[:200]}
    reply = await follower.call(fields | ours, deadline=deadline)
    with anyio.move_on_after(MIRROR_SECS):  # so that a listing that follows no longer shows it
        while (now := requests.by_uid(services.ledger.db, record.entry.uid)) and now.held:
            await services.ledger.changed.wait()
    if reply.get("code") == TooLate.code:
        raise TooLate(str(reply.get("miss"))[:500])
    return _match(record, None if reply.get("matched") else str(reply.get("miss"))[:500])


async def _named(services: Services, request_id: str, session_id: str = "") -> Record:
    """No human is there to check a guess, so a session is matched exactly."""
    await services.broker.catch_up()
    if not request_id:
        return held.of_session(services.ledger.db, session_id)
    record = held.find(services.ledger.db, request_id, by_session_prefix=False)
    if session_id not in ("", record.entry.session_id):
        raise held.Miss(f"Request {record.short_id} is not one of session {session_id!r}. Nothing was decided.", record)
    return record


def _missed(miss: held.Miss | TooLate) -> Reply:
    return _match(miss.record if isinstance(miss, held.Miss) else None, str(miss)) | {"code": miss.code}


class Decide(Timed):
    decision: Literal["approve", "deny"]
    id: Words = ""
    session_id: Words = ""
    reason: Words = ""
    answers: tuple[Words, ...] = ()
    grants: tuple[int, ...] = ()
    via: Name = "socket"

    async def perform(self, services: Services) -> Reply:
        deadline, allow = self.due(services), self.decision == "approve"
        try:
            record = await _named(services, self.id, self.session_id)
            return await _relay(services, record, self, deadline) or _match(
                await services.broker.decide(
                    record.id, allow, self.via, self.reason, self.answers, self.grants, deadline
                )
            )
        except (held.Miss, TooLate) as miss:
            return _missed(miss)


class Release(Timed):
    id: Words
    via: Name = "socket"

    async def perform(self, services: Services) -> Reply:
        deadline = self.due(services)
        try:
            record = await _named(services, self.id)
            return await _relay(services, record, self, deadline) or _match(
                await services.broker.release(record.id, self.via, deadline)
            )
        except (held.Miss, TooLate) as miss:
            return _missed(miss)


class Away(Operation):
    on: bool
    auto: bool = False
    relayed: bool = False

    async def perform(self, services: Services) -> Reply:
        if self.relayed:
            services.network.keep_to_ourselves(self.on)
        else:
            services.home.switch(services.home.auto_away, self.auto)
        return {"away": self.on, "released": [record.short_id for record in services.broker.set_away(self.on)]}
