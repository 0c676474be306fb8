"""Taking in another program's history. It makes no noise and marks no session."""

from typing import Any

from msgspec import Struct

from hooks.envelope import Unreadable, open_envelope
from hooks.report import read_report
from notifyd.alerts.alert import WANTS
from notifyd.clock import DAY, now_ms
from notifyd.daemon.operations.stream import Source, Timestamp, as_record
from notifyd.daemon.services import Name, Operation, Reply, Services
from notifyd.errors import BadRequest
from notifyd.store import entries, messages


class OldMessage(Struct):
    uid: Name
    ts: Timestamp
    source: Source
    fields: dict[str, Any]
    answers: Name | None = None  # the uid of the message that it responds to


class OldEvent(Struct):
    uid: Name
    envelope: dict[str, Any]
    read: bool
    dismissed: bool


class Import(Operation):
    """Replies with what became of each item."""

    messages: tuple[OldMessage, ...] = ()
    events: tuple[OldEvent, ...] = ()

    async def perform(self, services: Services) -> Reply:
        items: list[OldMessage | OldEvent] = [*self.messages, *self.events]
        with services.ledger.transaction():
            results = [_take(services, each) for each in items]
        room = services.ledger.config.retention.message_rows - messages.count(services.ledger.db)
        return {"results": results, "room": max(room, 0)}


def _take(services: Services, item: OldMessage | OldEvent) -> str:
    if entries.by_uid(services.ledger.db, item.uid):
        return "known"
    try:
        return _take_message(services, item) if isinstance(item, OldMessage) else _take_event(services, item)
    except (BadRequest, Unreadable) as error:
        return f"unreadable: {error}"


def _take_message(services: Services, old: OldMessage) -> str:
    db = services.ledger.db
    if messages.count(db) >= services.ledger.config.retention.message_rows:
        return "beyond retention"
    answered = entries.by_uid(db, old.answers) if old.answers else None
    fields, _ = as_record(old.source, old.fields | {"response_to": answered and answered.id})
    messages.add(db, old.uid, old.ts, fields, None, is_history=True)
    return "imported"


def _take_event(services: Services, old: OldEvent) -> str:
    envelope, retention = open_envelope(old.envelope), services.ledger.config.retention
    if now_ms() - envelope.ts > retention.event_days * DAY or entries.count(services.ledger.db) >= retention.event_rows:
        return "beyond retention"
    if not (report := read_report(envelope, old.uid)) or report.event.kind not in WANTS:
        return "of no interest"
    entry = entries.of_report(report, None, is_open=False, read=old.read, dismissed=old.dismissed)
    entries.add(services.ledger.db, entry, entries.content_of(report))
    return "imported"
