"""The commands that clients send. Each exists once, whichever door it comes through."""

import sqlite3
from typing import Any

import msgspec

from notifyd.daemon.operations import approvals, devices, history, links, sessions, stream
from notifyd.daemon.services import Operation, Reply, Services, Timed
from notifyd.errors import BadRequest, Problem

__all__ = ["approvals", "devices", "history", "links", "perform", "refusal", "respond", "sessions", "stream"]

OPERATIONS = {
    operation.__struct_config__.tag: operation
    for operation in (*Operation.__subclasses__(), *Timed.__subclasses__())
    if operation is not Timed
}


async def perform(services: Services, fields: dict[str, Any]) -> Reply:
    if not isinstance(fields["op"], str) or fields["op"] not in OPERATIONS:
        raise BadRequest(f"`op` must be one of: {', '.join(map(str, OPERATIONS))}")
    try:
        operation = msgspec.convert(fields, OPERATIONS[fields["op"]])
    except msgspec.ValidationError as error:
        raise BadRequest(str(error).replace("`$.", "`")) from None
    return await operation.perform(services)


def refusal(error: Exception) -> Reply:
    code = error.code if isinstance(error, Problem) else Problem.code
    return {"ok": False, "error": str(error), "code": code} | (
        {"bad_request": True} if isinstance(error, BadRequest) else {}
    )


def unless_given_up(services: Services, fields: dict[str, Any], has_hung_up: bool) -> dict[str, Any]:
    """A sender that left while the daemon was frozen has taken its request for failed, whatever its deadline."""
    return fields | {"deadline": 0} if has_hung_up and services.pulse.waited_secs() else fields


async def respond(services: Services, fields: dict[str, Any]) -> Reply:
    try:
        return {"ok": True, **await perform(services, fields)}
    except (Problem, OSError, sqlite3.Error) as error:
        return refusal(error)
