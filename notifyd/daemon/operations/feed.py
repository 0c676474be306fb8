"""What subscribers are told. A slow one misses nothing, since it reads on from the store."""

from collections.abc import AsyncGenerator

import anyio

from notifyd.daemon.operations.services import Services
from notifyd.protocol import Fields
from notifyd.store import entries
from notifyd.views.stream import record_of

HEARTBEAT_SECS = 15
CALM_SECS = 0.02
PAGE = 200


async def changes(services: Services) -> AsyncGenerator[Fields]:
    """A line at once, then one after each commit, or after many for a slow reader."""
    while True:
        changed = services.writer.commits.changed
        yield {"changed": True}
        await changed.wait()


async def follow(services: Services, since_id: int | None, with_hooks: bool) -> AsyncGenerator[Fields]:
    """Each record after `since_id`, or from now on; the state after each commit; and an empty heartbeat."""
    db = services.db
    cursor = min(max(since_id, 0), entries.last_id(db)) if since_id is not None else entries.last_id(db)
    while True:
        changed = services.writer.commits.changed
        while found := entries.after(db, cursor, PAGE):
            cursor = found[-1].id
            for entry in found:
                if (with_hooks or entry.source != entries.HOOK) and (record := record_of(db, entry)):
                    yield {"record": record}
            await anyio.lowlevel.checkpoint()
        yield {"state": {"muted": services.home.muted.exists(), "control": services.last_control}}
        while not changed.is_set():
            with anyio.move_on_after(HEARTBEAT_SECS) as waiting:
                await changed.wait()
            if waiting.cancelled_caught:
                yield {}
        await anyio.sleep(CALM_SECS)
