"""Taking in another program's history. It makes no noise and marks no session."""

from hooks.envelope import Unreadable, open_envelope
from hooks.report import read_report
from notifyd import protocol
from notifyd.clock import DAY, now_ms
from notifyd.config import Retention
from notifyd.daemon.operations.services import Services, handles
from notifyd.daemon.operations.stream import as_record
from notifyd.errors import BadRequest
from notifyd.model.sessions import ROWS
from notifyd.old_names import keep_released_names
from notifyd.store import entries, messages
from notifyd.store.database import Database

keep_released_names(__name__)


@handles(protocol.Import)
async def import_items(services: Services, operation: protocol.Import) -> protocol.Imported:
    limits = services.settings.config.retention
    items: list[protocol.OldMessage | protocol.OldEvent] = [*operation.messages, *operation.events]
    results = services.writer.write(lambda db: [_take(db, limits, each) for each in items])
    return protocol.Imported(results, room=max(limits.message_rows - messages.count(services.db), 0))


def _take(db: Database, limits: Retention, item: protocol.OldMessage | protocol.OldEvent) -> str:
    if entries.by_uid(db, item.uid):
        return "known"
    try:
        return (
            _take_message(db, limits, item) if isinstance(item, protocol.OldMessage) else _take_event(db, limits, item)
        )
    except (BadRequest, Unreadable) as error:
        return f"unreadable: {error}"


def _take_message(db: Database, limits: Retention, old: protocol.OldMessage) -> str:
    if messages.count(db) >= limits.message_rows:
        return "beyond retention"
    answered = entries.by_uid(db, old.answers) if old.answers else None
    fields, _ = as_record(old.source, old.fields | {"response_to": answered and answered.id})
    messages.add(db, old.uid, old.ts, fields, None, is_history=True)
    return "imported"


def _take_event(db: Database, limits: Retention, old: protocol.OldEvent) -> str:
    envelope = open_envelope(old.envelope)
    if now_ms() - envelope.ts > limits.event_days * DAY or entries.count(db) >= limits.event_rows:
        return "beyond retention"
    if not (report := read_report(envelope, old.uid)) or report.event.kind not in ROWS:
        return "of no interest"
    entry = entries.of_report(report, None, is_open=False, read=old.read, dismissed=old.dismissed)
    entries.add(db, entry, entries.content_of(report))
    return "imported"
