"""The commands that clients send. Each exists once, whichever door it comes through."""

import os
import sqlite3
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import anyio
import msgspec
from msgspec import Meta, Struct

from notifyd import __version__, held, jump, reply
from notifyd.clock import now_ms
from notifyd.daemon.broker import Broker
from notifyd.daemon.ledger import Ledger
from notifyd.errors import BadRequest, Problem
from notifyd.home import Home
from notifyd.store import timelines
from notifyd.store.requests import Record

Reply = dict[str, Any]
Id = Annotated[int, Meta(ge=0, lt=2**62)]
Words = Annotated[str, Meta(max_length=64 << 10)]
Via = Annotated[str, Meta(min_length=1, max_length=100)]


@dataclass
class Services:
    home: Home
    ledger: Ledger
    broker: Broker
    typing: anyio.Lock = field(default_factory=anyio.Lock)
    started_at: int = field(default_factory=now_ms)


class Operation(Struct, tag_field="op", tag=str.lower):
    async def perform(self, services: Services) -> Reply:
        raise NotImplementedError


class Ping(Operation):
    async def perform(self, services: Services) -> Reply:
        return {"pid": os.getpid(), "version": __version__, "started_at": services.started_at}


class Mark(Operation):
    ids: list[Id]
    read: bool | None = None
    dismissed: bool | None = None

    async def perform(self, services: Services) -> Reply:
        services.ledger.mark(self.ids, self.read, self.dismissed)
        return {}


class Seen(Operation):
    session: Id

    async def perform(self, services: Services) -> Reply:
        services.ledger.see(self.session)
        return {}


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
    via: Via = "socket"

    async def perform(self, services: Services) -> Reply:
        name, allow = self.id or self.session_id, self.decision == "approve"
        try:
            return _match(await services.broker.decide(name, allow, self.via, self.reason, self.answers, self.grants))
        except held.Miss as miss:
            return _match(miss.record, str(miss))


class Release(Operation):
    id: Words
    via: Via = "socket"

    async def perform(self, services: Services) -> Reply:
        try:
            return _match(await services.broker.release(self.id, self.via))
        except held.Miss as miss:
            return _match(miss.record, str(miss))


class Away(Operation):
    on: bool

    async def perform(self, services: Services) -> Reply:
        return {"away": self.on, "released": [record.short_id for record in services.broker.set_away(self.on)]}


class Prompt(Operation, tag="reply"):
    session: Id
    text: Words

    async def perform(self, services: Services) -> Reply:
        async with services.typing:  # two texts must not meet in one draft
            await services.broker.catch_up()
            if not (timeline := timelines.by_id(services.ledger.db, self.session)):
                raise Problem("That session is unknown. `fleet sessions` lists them.")
            await anyio.to_thread.run_sync(reply.send, timeline, self.text)
        return {}


class Jump(Operation):
    """From a banner, where there is no terminal to attach."""

    session: Id

    async def perform(self, services: Services) -> Reply:
        timeline = timelines.by_id(services.ledger.db, self.session)
        if not timeline or not await anyio.to_thread.run_sync(lambda: jump.show(jump.locate(timeline))):
            raise Problem("No terminal is attached to that session's tmux. Run `fleet jump` in one.")
        services.ledger.see(self.session)
        return {}


OPERATIONS = {operation.__struct_config__.tag: operation for operation in Operation.__subclasses__()}


async def perform(services: Services, fields: dict[str, Any]) -> Reply:
    if not isinstance(fields["op"], str) or fields["op"] not in OPERATIONS:
        raise BadRequest(f"`op` must be one of: {', '.join(map(str, OPERATIONS))}")
    try:
        operation = msgspec.convert(fields, OPERATIONS[fields["op"]])
    except msgspec.ValidationError as error:
        raise BadRequest(str(error).replace("`$.", "`")) from None
    return await operation.perform(services)


def refusal(error: Exception) -> Reply:
    return {"ok": False, "error": str(error)} | ({"bad_request": True} if isinstance(error, BadRequest) else {})


async def respond(services: Services, fields: dict[str, Any]) -> Reply:
    try:
        return {"ok": True, **await perform(services, fields)}
    except (Problem, OSError, sqlite3.Error) as error:
        return refusal(error)
