"""Operations that add and remove links."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from notifyd.daemon.services import Operation, Reply, Services
from notifyd.errors import Problem
from notifyd.store import links
from notifyd.store.links import Route

Host = Annotated[str, Meta(pattern=r"^\w[!-~]{0,200}\Z")]


class Link(Operation):
    name: Host
    route: Route

    async def perform(self, services: Services) -> Reply:
        await services.network.add(self.name, self.route).tried.wait()
        link = links.listed(services.ledger.db).get(self.name)
        return {"problem": link.problem if link else "It was removed meanwhile."}


class Unlink(Operation):
    name: str

    async def perform(self, services: Services) -> Reply:
        link = links.listed(services.ledger.db).get(self.name)
        is_left_away = bool(link and link.told_away)
        with suppress(Problem):
            if is_left_away:  # or its prompts would stay hidden, with nobody here to answer them
                await services.network.followers[self.name].call({"op": "away", "on": False, "relayed": True})
                is_left_away = False
        services.network.remove(self.name)
        return {"left_away": is_left_away}
