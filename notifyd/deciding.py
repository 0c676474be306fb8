"""Sending a decision, and finding out what became of it if the daemon does not say."""

import sqlite3
from contextlib import suppress
from typing import Any

from notifyd import client
from notifyd.errors import Problem, TooLate, Unknown
from notifyd.home import Home
from notifyd.store import database, links, requests


def send(home: Home, op: str, timeout: float | None = None, **fields: Any) -> dict[str, Any]:
    """`op` is `decide` or `release`, and `id` is the request's whole id."""
    try:
        return client.call(home, op, timeout, **fields)
    except Unknown:
        if _is_untouched(home, str(fields.get("id"))):
            raise TooLate("notifyd did not answer in time, so nothing was decided. Run `notifyd restart`.") from None
        raise


def _is_untouched(home: Home, request_id: str) -> bool:
    """The daemon checks the deadline inside its transaction. So what is still held between two of those stays so."""
    with suppress(Problem, sqlite3.Error), database.between_writes(home.database) as db:
        record = requests.by_id(db, request_id)
        return bool(record and record.held and record.entry.host not in links.listed(db))
    return False
