"""Reading the history of agent-notify and of ainb. The source is never written."""

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from hooks.envelope import Unreadable, parse_json
from hooks.payload import fingerprint
from notifyd import client, message
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.store import database, entries

STORES = (
    "messages.jsonl",
    ".agent-notify/messages.jsonl",
    ".message-store.jsonl",
    ".message-store.json",
    "notifications.db",
)
BATCH = 200
MAX_FILE = 512 << 20

Item = dict[str, Any]


@dataclass
class Tally:
    results: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)

    def add(self, place: str, result: str) -> None:
        result, _, cause = result.partition(": ")
        self.results[result] += 1
        if cause:
            self.problems.append(f"{place}: {cause}")


def _find(path: Path) -> Path:
    if not (found := next((each for each in (path, *(path / name for name in STORES)) if each.is_file()), None)):
        raise Problem(f"{path} is no store, and holds none of {', '.join(STORES)}. Give the store's path.")
    if found.stat().st_size > MAX_FILE:
        raise Problem(f"{found} is over {MAX_FILE >> 20} MiB. Import its last lines from a copy.")
    return found


def _records(path: Path, tally: Tally) -> Iterator[tuple[str, Any]]:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if b"\0" in data[:4]:
        raise Problem(f"{path} is not UTF-8 text. Save it as UTF-8.")
    with suppress(Unreadable):
        whole = parse_json(data)
        if isinstance(listed := whole.get("messages") if isinstance(whole, dict) else whole, list):
            yield from ((f"message {number}", each) for number, each in enumerate(listed, 1))
            return
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip():
                yield f"line {number}", parse_json(line)
        except Unreadable as error:
            tally.add(f"line {number}", f"unreadable: {error}")


def _messages(path: Path, tally: Tally) -> Iterator[tuple[str, Item]]:
    uids: dict[str, str] = {}
    for place, record in _records(path, tally):
        try:
            source = record.get("source") or ("app" if "app" in record else "agent")
            if source not in message.TYPES or record["type"] == "played":
                tally.add(place, "of no interest")
                continue
            ts = round(datetime.fromisoformat(record["timestamp"]).timestamp() * 1000)
            if ts < 0:
                raise ValueError("its time is before 1970")
            uid = uids[str(record["id"])] = f"import-{fingerprint(record['id'], ts, record['message'])}"
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else f"it is no message record ({error})"
            tally.add(place, f"unreadable: {cause}")
            continue
        answers = uids.get(str(record.get("responseTo")))
        yield place, {"uid": uid, "ts": ts, "source": source, "fields": record, "answers": answers}


def _events(path: Path) -> Iterator[tuple[str, Item]]:
    """From a copy, since even a reader leaves files beside a WAL database. Newest first, as those matter most."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{suffix}", f"{folder}/copy{suffix}")
        with closing(sqlite3.connect(f"{folder}/copy")) as db:
            db.row_factory = sqlite3.Row
            try:
                rows = db.execute("SELECT * FROM notifications ORDER BY ts DESC").fetchall()
            except sqlite3.Error as error:
                raise Problem(f"{path} is not ainb's database: {error}.") from None
    for row in rows:
        envelope = {key: row[key] for key in ("ts", "agent", "raw_event", "session_id", "cwd", "project")}
        envelope |= {"protocol_version": 1, "payload_text": row["payload"]}
        state = {"read": bool(row["read"]), "dismissed": bool(row["dismissed"])}
        yield f"row {row['id']}", {"uid": f"import-{row['id']}", "envelope": envelope, **state}


def import_history(home: Home, path: Path) -> Tally:
    store, tally = _find(path), Tally()
    with store.open("rb") as file:
        kind = "events" if file.read(6) == b"SQLite" else "messages"
    items = list(_events(store) if kind == "events" else _messages(store, tally))
    if kind == "messages" and items:  # of more than fit, the newest
        room = client.call(home, "import")["room"]
        with database.reading(home.database) as db:
            new = [at for at, (_, item) in enumerate(items) if not entries.by_uid(db, item["uid"])]
        left_out = set(new[: max(len(new) - room, 0)])
        tally.results["beyond retention"] += len(left_out)
        items = [each for at, each in enumerate(items) if at not in left_out]
    for start in range(0, len(items), BATCH):
        places, batch = zip(*items[start : start + BATCH], strict=True)
        for place, result in zip(places, client.call(home, "import", 30, **{kind: batch})["results"], strict=True):
            tally.add(place, result)
    return tally
