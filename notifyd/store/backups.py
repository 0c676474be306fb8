"""Copies of the database: at most one a day, and the last three."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from notifyd.store import database, entries

KEEP = 3
EVERY_SECS = 24 * 3600


def make(path: Path, folder: Path, always: bool = False) -> Path | None:
    earlier = sorted(folder.glob("*.db"), key=lambda copy: copy.stat().st_mtime)
    if earlier and not always and 0 <= time.time() - earlier[-1].stat().st_mtime < EVERY_SECS:
        return None
    with database.reading(path) as db:
        if not entries.last_id(db):
            return None
        folder.mkdir(mode=0o700, exist_ok=True)
        (unfinished := folder / "unfinished").unlink(missing_ok=True)
        with closing(sqlite3.connect(unfinished)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
    made = unfinished.replace(folder / f"notifications-{time.strftime('%Y%m%d-%H%M%S')}.db")
    for old in earlier[: 1 - KEEP]:
        old.unlink()
    return made
