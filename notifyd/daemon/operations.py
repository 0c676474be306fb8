"""The commands that clients send. Each exists once, whichever door it comes through."""

import os
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from notifyd import __version__
from notifyd.clock import now_ms
from notifyd.daemon.ledger import Ledger
from notifyd.errors import BadRequest
from notifyd.home import Home

Reply = dict[str, Any]
Id = Annotated[int, Meta(ge=0, lt=2**62)]


@dataclass
class Services:
    home: Home
    ledger: Ledger
    started_at: int = field(default_factory=now_ms)


class Operation(Struct, tag_field="op", tag=str.lower):
    def perform(self, services: Services) -> Reply:
        raise NotImplementedError


class Ping(Operation):
    def perform(self, services: Services) -> Reply:
        return {"pid": os.getpid(), "version": __version__, "started_at": services.started_at}


class Mark(Operation):
    ids: list[Id]
    read: bool | None = None
    dismissed: bool | None = None

    def perform(self, services: Services) -> Reply:
        services.ledger.mark(self.ids, self.read, self.dismissed)
        return {}


class Seen(Operation):
    session: Id

    def perform(self, services: Services) -> Reply:
        services.ledger.see(self.session)
        return {}


OPERATIONS = {operation.__struct_config__.tag: operation for operation in Operation.__subclasses__()}


def perform(services: Services, fields: dict[str, Any]) -> Reply:
    if not isinstance(fields["op"], str) or fields["op"] not in OPERATIONS:
        raise BadRequest(f"`op` must be one of: {', '.join(map(str, OPERATIONS))}, subscribe")
    try:
        operation = msgspec.convert(fields, OPERATIONS[fields["op"]])
    except msgspec.ValidationError as error:
        raise BadRequest(str(error)) from None
    return operation.perform(services)
