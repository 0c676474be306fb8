"""All of this daemon's links."""

import os

from anyio.abc import TaskGroup

from notifyd.daemon.ledger import Ledger
from notifyd.errors import Problem
from notifyd.links.follower import Follower
from notifyd.links.mirror import Mirror
from notifyd.links.wire import Update
from notifyd.store import links


class Network:
    def __init__(self, ledger: Ledger, tasks: TaskGroup) -> None:
        self._ledger, self._tasks = ledger, tasks
        self.instance = os.urandom(8).hex()
        self.followers: dict[str, Follower] = {}
        for name in links.listed(ledger.db):
            self._start(name)

    def _start(self, name: str) -> Follower:
        if earlier := self.followers.get(name):
            earlier.scope.cancel()
        follower = self.followers[name] = Follower(self._ledger, name, self._who_has)
        self._tasks.start_soon(follower.run)
        return follower

    def _who_has(self, daemon: str) -> str | None:
        others = (f"the link {name}" for name, each in self.followers.items() if each.far_daemon == daemon)
        return "this one" if daemon == self.instance else next(others, None)

    def add(self, name: str, route: links.Route) -> Follower:
        with self._ledger.transaction():
            links.add(self._ledger.db, name, route)
        return self._start(name)

    def remove(self, name: str) -> None:
        """Its sessions end. Its rows stay."""
        if name not in self.followers:
            raise Problem(f"There is no link called {name!r}. `notifyd link` lists them.")
        with self._ledger.transaction():
            Mirror(self._ledger, name).apply(Update(live=()))
            links.remove(self._ledger.db, name)
        self.followers.pop(name).scope.cancel()

    def keep_to_ourselves(self, away: bool) -> None:
        """A switch that came over a link is not passed on, or two machines would echo it for ever."""
        with self._ledger.transaction():
            for name in self.followers:
                links.update(self._ledger.db, name, told_away=away)
