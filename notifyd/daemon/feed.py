"""What subscribers are told. A slow one misses nothing: it reads on from the store."""

from collections.abc import AsyncGenerator

import anyio

from notifyd import message
from notifyd.alerts.alert import marker, where
from notifyd.daemon.services import Reply, Services
from notifyd.store import entries, messages
from notifyd.store.entries import HOOK, Entry
from notifyd.text import one_line

HEARTBEAT_SECS = 15
CALM_SECS = 0.02
PAGE = 200
TYPE_OF_KIND = {"approval": "permission", "notice": "waiting", "idle": "waiting"}


async def changes(services: Services) -> AsyncGenerator[Reply]:
    """A line at once, then one after each commit, or after many for a slow reader."""
    while True:
        changed = services.ledger.changed
        yield {"changed": True}
        await changed.wait()


def as_record(entry: Entry) -> Reply:
    """A hook event in the shape of a message."""
    kind = TYPE_OF_KIND.get(entry.kind, entry.kind)
    fields = {"source": "agent", "type": kind, "project": where(entry.project, entry.host), "agentRole": entry.agent}
    return fields | {
        "id": entry.id,
        "timestamp": messages.timestamp(entry.ts),
        "source": HOOK,
        "message": entry.summary,
        "marker": marker(entry),
        "header": one_line(message.header(fields)),
    }


async def follow(services: Services, since_id: int | None, with_hooks: bool) -> AsyncGenerator[Reply]:
    """Each record after `since_id`, or from now on; the state after each commit; and an empty heartbeat."""
    db = services.ledger.db
    cursor = min(max(since_id, 0), entries.last_id(db)) if since_id is not None else entries.last_id(db)
    while True:
        changed = services.ledger.changed
        while found := entries.after(db, cursor, PAGE):
            cursor = found[-1].id
            for entry in found:
                if (
                    record := (with_hooks and as_record(entry))
                    if entry.source == HOOK
                    else messages.by_id(db, entry.id)
                ):
                    yield {"record": record}
            await anyio.lowlevel.checkpoint()
        yield {"state": {"muted": services.home.muted.exists(), "control": services.last_control}}
        while not changed.is_set():
            with anyio.move_on_after(HEARTBEAT_SECS) as waiting:
                await changed.wait()
            if waiting.cancelled_caught:
                yield {}
        await anyio.sleep(CALM_SECS)
