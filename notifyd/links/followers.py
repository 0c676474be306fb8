"""All of this daemon's links."""

import os

from anyio.abc import TaskGroup

from notifyd.config import Settings
from notifyd.errors import Problem
from notifyd.links.mirror import Mirror
from notifyd.links.near_end import Follower
from notifyd.links.wire import Update
from notifyd.model.link_route import Route
from notifyd.store import links
from notifyd.store.ledger import Ledger


class Followers:
    def __init__(self, settings: Settings, ledger: Ledger, tasks: TaskGroup) -> None:
        self._settings, self._ledger, self._writer, self._tasks = settings, ledger, ledger.writer, tasks
        self.instance = os.urandom(8).hex()
        self.followers: dict[str, Follower] = {}
        for name in links.listed(self._writer.db):
            self._start(name)

    def _start(self, name: str) -> Follower:
        if earlier := self.followers.get(name):
            earlier.scope.cancel()
        follower = self.followers[name] = Follower(self._settings, self._ledger, name, self._who_has)
        self._tasks.start_soon(follower.run)
        return follower

    def _who_has(self, daemon: str) -> str | None:
        others = (f"the link {name}" for name, each in self.followers.items() if each.far_daemon == daemon)
        return "this one" if daemon == self.instance else next(others, None)

    def add(self, name: str, route: Route) -> Follower:
        self._writer.write(links.add, name, route)
        return self._start(name)

    def remove(self, name: str) -> None:
        """Its sessions end, and its rows stay."""
        if name not in self.followers:
            raise Problem(f"There is no link called {name!r}. `notifyd link` lists them.")
        Mirror(self._ledger, name).apply(Update(live=()))
        self._writer.write(links.remove, name)
        self.followers.pop(name).scope.cancel()

    def keep_to_ourselves(self, away: bool) -> None:
        """A switch that came over a link is not passed on, or two machines would echo it for ever."""
        self._writer.write(links.mark_all_told, away)
