"""What the app shows. Hidden characters are made visible here, so that every screen does it alike."""

from typing import Any

import msgspec
from starlette.exceptions import HTTPException

from hooks.shim import steady_ms
from notifyd import held, reply
from notifyd.alerts.alert import headline, where
from notifyd.clock import now_ms
from notifyd.daemon import feed
from notifyd.daemon.services import Reply, Services
from notifyd.overview import Standing, standings
from notifyd.store import entries, messages, requests
from notifyd.store.database import Database
from notifyd.store.entries import HOOK, Filter
from notifyd.text import visible

STREAM_ROWS = 200


def _inert(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _inert(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_inert(each) for each in value]
    return visible(value) if isinstance(value, str) else value


def _session(db: Database, standing: Standing) -> Reply:
    timeline, status = standing.timeline, standing.status
    cause = entries.by_uid(db, status.cause)
    return {
        "id": timeline.id,
        "agent": timeline.agent,
        "project": where(timeline.place.project, timeline.host),
        "state": status.state,
        "marker": status.marker,
        "since": status.since,
        "summary": status.summary,
        "row": cause and cause.id,
        "takes_reply": not reply.obstacle(timeline),
        "stale": standing.stale,
        "snoozed": timeline.snoozed_until > now_ms(),
    }


def overview(services: Services) -> Reply:
    db = services.ledger.db
    latest = entries.newest(db, Filter(), STREAM_ROWS)
    view: Reply = _inert(
        {
            "now": now_ms(),
            "steady": steady_ms(),
            "away": services.ledger.away,
            "muted": services.home.muted.exists(),
            "held": [record.entry.id for record in held.waiting(db)],
            "sessions": [_session(db, standing) for standing in standings(db, now_ms())],
            "stream": [feed.as_record(each) if each.source == HOOK else messages.by_id(db, each.id) for each in latest],
        }
    )
    return view


def row(db: Database, entry_id: int) -> Reply:
    """One row, whole if it is held."""
    if not (found := entries.by_ids(db, [entry_id])):
        raise HTTPException(404)
    entry = found[0]
    record, content = requests.by_uid(db, entry.uid), entries.content(db, entry.id)
    view: Reply = {
        "id": entry.id,
        "ts": entry.ts,
        "session": entry.session,
        "kind": entry.kind,
        "title": headline(entry),
    }
    view |= {"cwd": entry.cwd, "summary": entry.summary, "detail": content.detail, "cut": content.cut}
    if record and held.is_waiting(record):
        asked = held.read(db, record)
        view |= {"detail": asked.detail, "cut": False, "request": record.id, "tool": asked.tool}
        view |= {"warning": asked.warning, "is_plan": asked.choices.is_plan, "questions": asked.choices.questions}
        view["grants"] = [grant.words for grant in asked.choices.grants]
    elif record:
        view["fate"] = f"It was {held.fate(record)}." if record.cause or record.outcome else None
    shown: Reply = _inert(msgspec.to_builtins(view))
    return shown
