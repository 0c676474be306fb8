"""Operations on held requests."""

from typing import Literal

import msgspec

from notifyd import held
from notifyd.clock import now_ms
from notifyd.daemon.services import Name, Operation, Reply, Services, Words
from notifyd.store.requests import Record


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
            return _match(await services.broker.decide(name, allow, self.via, self.reason, self.answers, self.grants))
        except held.Miss as miss:
            return _match(miss.record, str(miss))


class Release(Operation):
    id: Words
    via: Name = "socket"

    async def perform(self, services: Services) -> Reply:
        try:
            return _match(await services.broker.release(self.id, self.via))
        except held.Miss as miss:
            return _match(miss.record, str(miss))


class Away(Operation):
    on: bool
    auto: bool = False

    async def perform(self, services: Services) -> Reply:
        services.home.switch(services.home.auto_away, self.auto)
        return {"away": self.on, "released": [record.short_id for record in services.broker.set_away(self.on)]}
