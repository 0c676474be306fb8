"""Operations on held requests."""

import os
from typing import Literal

import anyio
import msgspec

from notifyd import held
from notifyd.clock import now_ms
from notifyd.daemon.services import Name, Operation, Reply, Services, Words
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


async def _relay(services: Services, name: str, operation: Operation) -> Reply | None:
    """Hand the operation to the linked machine that holds the request, if one does."""
    db, followers = services.ledger.db, services.network.followers
    record = held.find(db, name) if followers else None
    if not (record and (follower := followers.get(record.entry.host))):
        return None
    fields = msgspec.to_builtins(operation)
    reply = await follower.call(fields | {"id": record.id, "via": f"{fields['via']} on {os.uname().nodename}"[:200]})
    with anyio.move_on_after(MIRROR_SECS):  # so that a listing that follows no longer shows it
        while (now := requests.by_uid(db, record.entry.uid)) and now.held:
            await services.ledger.changed.wait()
    return _match(record, None if reply.get("matched") else str(reply.get("miss"))[:500])


class Decide(Operation):
    decision: Literal["approve", "deny"]
    id: Words = ""
    session_id: Words = ""
    reason: Words = ""
    answers: tuple[Words, ...] = ()
    grants: tuple[int, ...] = ()
    via: Name = "socket"

    async def perform(self, services: Services) -> Reply:
        name, allow = self.id or self.session_id, self.decision == "approve"
        try:
            return await _relay(services, name, self) or _match(
                await services.broker.decide(name, allow, self.via, self.reason, self.answers, self.grants)
            )
        except held.Miss as miss:
            return _match(miss.record, str(miss))


class Release(Operation):
    id: Words
    via: Name = "socket"

    async def perform(self, services: Services) -> Reply:
        try:
            return await _relay(services, self.id, self) or _match(await services.broker.release(self.id, self.via))
        except held.Miss as miss:
            return _match(miss.record, str(miss))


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
