"""Operations on rows and sessions, and on the daemon itself."""

import os
from typing import Annotated

import anyio
from msgspec import Meta

from notifyd import __version__, jump, reply
from notifyd.clock import SECOND, now_ms
from notifyd.daemon.services import Id, Operation, Reply, Services, Words
from notifyd.errors import Problem
from notifyd.store import timelines


class Ping(Operation):
    async def perform(self, services: Services) -> Reply:
        return {
            "pid": os.getpid(),
            "version": __version__,
            "started_at": services.started_at,
            "web": services.web_url,
            "problems": services.problems,
        }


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


class Snooze(Operation):
    session: Id
    secs: Annotated[float, Meta(ge=0, le=366 * 86400)]

    async def perform(self, services: Services) -> Reply:
        until = now_ms() + int(self.secs * SECOND) if self.secs else 0
        services.ledger.snooze(self.session, until)
        return {"snoozed_until": until or None}
