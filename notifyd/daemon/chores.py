"""Work in the background that no client waits for."""

import logging
import sqlite3

import anyio

from notifyd import presence
from notifyd.daemon.services import Services
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.store import backups, database, messages, repairs, timelines

log = logging.getLogger(__name__)

LOOK_SECS = 10
LOOK_WHILE_AWAY_SECS = 1


def _check_and_back_up(home: Home) -> str | None:
    with database.reading(home.database) as db:
        if fault := messages.first_fault(db):  # and no sound backup is pushed out by a copy of this
            return f"Message {fault[0]} is {fault[1]}. Earlier copies of the database are in {home.backups}."
    backups.make(home.database, home.backups)
    return None


def _find_damage(home: Home) -> list[repairs.Damage]:
    with database.reading(home.database) as db:
        return repairs.find(db)


def mend(home: Home, db: database.Database, found: list[repairs.Damage]) -> None:
    for damage in found:
        log.error("%s", repairs.mend(db, damage, home.repairs))


async def check_history(services: Services) -> None:
    try:
        found = await anyio.to_thread.run_sync(_find_damage, services.home, abandon_on_cancel=True)
        if found:
            with services.ledger.transaction():
                mend(services.home, services.ledger.db, found)
        problem = await anyio.to_thread.run_sync(_check_and_back_up, services.home, abandon_on_cancel=True)
    except (OSError, Problem, sqlite3.Error) as error:
        problem = f"No backup could be made: {error}"
    if problem:
        log.error("%s", problem)
        services.problems["history"] = problem


async def follow_presence(services: Services) -> None:
    """For `fleet away auto`."""
    ledger, is_auto = services.ledger, services.home.auto_away.exists
    while True:
        while not is_auto():
            await ledger.changed.wait()
            await anyio.sleep(LOOK_WHILE_AWAY_SECS)
        limit = ledger.config.approvals.away_after_secs
        try:
            sockets = {timeline.place.tmux_socket for timeline in timelines.live(ledger.db)}
            idle = await anyio.to_thread.run_sync(presence.idle_secs, sockets, abandon_on_cancel=True)
            if idle is not None and is_auto() and (idle >= limit) != ledger.away:
                services.broker.set_away(idle >= limit)
        except (OSError, sqlite3.Error) as error:
            log.error("Cannot switch away: %s", error)
        await anyio.sleep(LOOK_WHILE_AWAY_SECS if ledger.away else min(LOOK_SECS, limit))
