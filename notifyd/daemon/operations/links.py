"""Operations that add and remove links."""

from typing import Annotated

from msgspec import Meta

from notifyd.daemon.services import Operation, Reply, Services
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
        services.network.remove(self.name)
        return {}
