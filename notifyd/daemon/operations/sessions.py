"""Operations on rows and sessions, and on the daemon itself."""

import os
from typing import Annotated

import anyio
import msgspec
from msgspec import Meta

from notifyd import __version__, jump, reply
from notifyd.clock import SECOND, now_ms
from notifyd.daemon.services import Id, Operation, Reply, Services, Timed, Words
from notifyd.deadlines import Deadline
from notifyd.errors import Problem
from notifyd.store import timelines
from notifyd.store.timelines import Timeline


class Ping(Operation):
    async def perform(self, services: Services) -> Reply:
        return {
            "pid": os.getpid(),
            "version": __version__,
            "started_at": services.started_at,
            "instance": services.network.instance,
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


def _timeline(services: Services, session: int) -> Timeline:
    if not (timeline := timelines.by_id(services.ledger.db, session)):
        raise Problem("That session is unknown. `fleet sessions` lists them.")
    return timeline


async def _relay(
    services: Services, timeline: Timeline, operation: Operation, deadline: Deadline | None = None
) -> Reply | None:
    """Hand the operation to the linked machine that owns the session, if one does."""
    if timeline.place.far_id and (follower := services.network.followers.get(timeline.host)):
        return await follower.call(
            msgspec.to_builtins(operation) | {"session": timeline.place.far_id}, deadline=deadline
        )
    return None


class Locate(Operation):
    session: Id

    async def perform(self, services: Services) -> Reply:
        timeline = _timeline(services, self.session)
        if far := await _relay(services, timeline, self):
            return {key: str(far.get(key)) for key in ("socket", "pane", "name")}
        found = await anyio.to_thread.run_sync(jump.locate, timeline, timelines.live(services.ledger.db))
        return {"socket": found.tmux.socket, "pane": found.pane.id, "name": found.pane.name}


class Seen(Operation):
    session: Id

    async def perform(self, services: Services) -> Reply:
        await _relay(services, _timeline(services, self.session), self)
        services.ledger.see(self.session)
        return {}


class Prompt(Timed, tag="reply"):
    session: Id
    text: Words

    async def perform(self, services: Services) -> Reply:
        deadline = self.due(services)
        if not await _relay(services, _timeline(services, self.session), self, deadline):
            async with services.typing:  # two texts must not meet in one draft
                await services.broker.catch_up()
                await anyio.to_thread.run_sync(reply.send, _timeline(services, self.session), self.text, deadline)
        return {}


class Jump(Operation):
    """From a banner, where there is no terminal to attach."""

    session: Id

    async def perform(self, services: Services) -> Reply:
        timeline = _timeline(services, self.session)
        others = timelines.live(services.ledger.db)
        if not await anyio.to_thread.run_sync(lambda: jump.show(jump.locate(timeline, others))):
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
