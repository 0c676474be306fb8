"""Checking the stored history once at each start, and copying it if it is sound."""

import logging
import sqlite3
from functools import partial

import anyio

from notifyd.daemon.operations.services import Services
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.store import backups, database, messages, repairs

log = logging.getLogger(__name__)


async def check_history(services: Services) -> None:
    home, in_thread = services.home, partial(anyio.to_thread.run_sync, abandon_on_cancel=True)
    try:
        if damaged := await in_thread(_find_damage, home):
            services.writer.write(mend, home, damaged)
        problem = await in_thread(_check_and_back_up, home)
    except (OSError, Problem, sqlite3.Error) as error:
        problem = f"No backup could be made: {error}"
    if problem:
        log.error("%s", problem)
        services.problems["history"] = Problem(problem)


def _find_damage(home: Home) -> list[repairs.Damage]:
    with database.reading(home.database) as db:
        return repairs.find(db)


def mend(db: database.Database, home: Home, damaged: list[repairs.Damage]) -> None:
    for damage in damaged:
        log.error("%s", repairs.mend(db, damage, home.repairs))


def _check_and_back_up(home: Home) -> str | None:
    with database.reading(home.database) as db:
        if fault := messages.first_fault(db):  # A copy of this must not push out a sound one.
            return f"Message {fault[0]} is {fault[1]}. Earlier copies of the database are in {home.backups}."
    backups.make(home.database, home.backups)
    return None
