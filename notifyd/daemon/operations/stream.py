"""Operations on the message stream, and on the audio that plays it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, Literal

import anyio
from msgspec import Meta

from hooks.shim import new_id
from notifyd import config, message, processes
from notifyd.alerts import banner, ntfy
from notifyd.alerts.alert import Alert
from notifyd.alerts.policy import AUDIO
from notifyd.clock import now_ms
from notifyd.daemon.services import Name, Operation, Reply, Services
from notifyd.store import entries, messages, timelines
from notifyd.store.database import Database
from notifyd.store.deliveries import Result
from notifyd.store.entries import Entry
from notifyd.store.messages import Record
from sounds import players, voices

Source = Literal["agent", "app", "operator"]
Timestamp = Annotated[int, Meta(ge=0, lt=2**47)]
DEFAULT_LIMIT, MAX_LIMIT = 50, 2000


def as_record(source: str, given: dict[str, Any]) -> tuple[Record, str | None]:
    """The fields to store, and the voice."""
    fields: Record = {"source": source} | message.checked(source, given)
    if "response_to" in fields:
        fields["responseTo"] = fields.pop("response_to")
    override = fields.pop("voice", None)
    if source == "app":
        return fields, override or voices.APP
    if source == "operator":
        fields = {"to": None} | fields
        override = override or voices.OPERATOR
    voice = voices.choose(override, fields.get("agentRole"), fields.get("agentNumber"))
    return {"project": None} | fields | {"voice": voice}, voice


def _session_of(db: Database, pid: int, session_id: str) -> int | None:
    """The session whose agent started the sender, or else the one that it names."""
    if not (pid or session_id) or not (live := timelines.live(db)):
        return None
    by_pid = {each.place.pid: each.id for each in live if not each.place.shared}
    ancestors = (by_pid[process.pid] for process in processes.lineage(pid) if process.pid in by_pid) if pid else ()
    return next(iter(ancestors), None) or next((each.id for each in live if each.session_id == session_id != ""), None)


class Notify(Operation):
    source: Source
    fields: dict[str, Any]
    id: Name | None = None
    ts: Timestamp | None = None
    pid: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    session_id: str = ""

    async def perform(self, services: Services) -> Reply:
        ledger, db = services.ledger, services.ledger.db
        fields, voice = as_record(self.source, self.fields)
        session = _session_of(db, self.pid, self.session_id) if self.source == "agent" else None

        def store() -> Entry:
            if self.id and (known := entries.by_uid(db, self.id)):
                return known
            ts = min(self.ts or now_ms(), now_ms())
            entry, record = messages.add(db, self.id or new_id(), ts, fields, session, is_history=False)
            ledger.raise_alert(Alert(entry, message=record, voice=voice))
            return entry

        entry = await ledger.together(store)
        audio = services.alerts.latest(entry.id, AUDIO)
        if not audio or audio.outcome is Result.HELD_BACK:
            return {
                "success": True,
                "queued": False,
                "reason": audio.reason if audio else "already stored",
                "id": entry.id,
            }
        return {"success": True, "queued": True, "position": services.audio.position(entry.id), "id": entry.id}


def _progress(services: Services) -> Reply:
    services.alerts.save()
    db = services.ledger.db
    played, muted = messages.last_played_id(db), services.home.muted.exists()
    return {"latest_id": messages.latest_id(db), "last_played_id": played, "muted": muted}


def _number(query: dict[str, Any], name: str, otherwise: int) -> int:
    return message.number(name, query[name]) if query.get(name) not in (None, "") else otherwise


class Messages(Operation):
    query: dict[str, str | int | None] = {}  # noqa: RUF012

    async def perform(self, services: Services) -> Reply:
        query = {name: value for name, value in self.query.items() if value not in (None, "")}
        since_id, limit = _number(query, "since_id", 0), min(_number(query, "limit", 0) or DEFAULT_LIMIT, MAX_LIMIT)
        filters: Record = {name: str(value).lower() if name == "type" else str(value) for name, value in query.items()}
        filters |= {name: _number(query, name, 0) for name in message.NUMBERS if name in query}
        reply = _progress(services)
        found = messages.page(services.ledger.db, since_id, limit + bool(since_id), filters, newest=not since_id)
        if has_more := len(found) > limit:  # the next poll starts where this page ends
            reply["latest_id"] = found[limit - 1]["id"]
        return {"messages": found[:limit], **reply, "has_more": has_more}


class Status(Operation):
    query: dict[str, str | int | None] = {}  # noqa: RUF012

    async def perform(self, services: Services) -> Reply:
        since_id, reply = _number(self.query, "since_id", 0), _progress(services)
        return reply | {
            "has_new": reply["latest_id"] > since_id,
            "queue_length": len(services.audio.waiting),
            "agents": messages.speakers(services.ledger.db, since_id),
        }


class Responses(Operation):
    to: int | str
    observed: bool = False

    async def perform(self, services: Services) -> Reply:
        services.alerts.save()
        return {"n": messages.count_responses(services.ledger.db, message.number("id", self.to), self.observed)}


class Control(Operation):
    action: Literal["stop", "skip", "mute"]
    muted: bool | None = None  # without it, mute toggles

    async def perform(self, services: Services) -> Reply:
        reply: Reply = {"success": True, "action": self.action}
        if self.action == "mute":
            reply["muted"] = not services.home.muted.exists() if self.muted is None else self.muted
            services.home.switch(services.home.muted, reply["muted"])
        if self.action == "skip":
            services.audio.skip("skipped")
        elif reply.get("muted", True):
            services.audio.stop("muted" if "muted" in reply else "stopped")
        services.last_control = {"action": self.action, "ts": now_ms()}
        services.alerts.save()
        services.ledger.announce()
        return reply


class Check(Operation):
    """What is wrong with each way to the desk. Only the daemon can tell, as it has an environment of its own."""

    aloud: bool = False

    async def perform(self, services: Services) -> Reply:
        settings, found = services.ledger.config.audio, {}
        sound, text = ("done", "This is how notifyd speaks.") if self.aloud else ("silence", " ")
        checks: dict[str, Callable[[], Awaitable[None]]] = {
            "notifier": banner.check,
            "player": partial(players.play, sound, config.words(settings.player)),
            "speech": partial(players.speak, text, None, config.words(settings.speech)),
        }
        for name, check in checks.items():
            try:
                found[name] = ""
                await check()
            except Exception as error:
                found[name] = str(error) or "no answer"
        return found


class CheckNtfy(Operation, tag="check_ntfy"):
    """The daemon's own proxy and certificates are the ones that count."""

    async def perform(self, services: Services) -> Reply:
        await services.reconfigure()
        settings = services.ledger.config.ntfy
        return {"problem": await anyio.to_thread.run_sync(ntfy.problem, settings, abandon_on_cancel=True)}
