"""Paired devices and their push subscriptions. Only a token's hash is kept."""

import hashlib
import secrets
from typing import NamedTuple

from notifyd.store.database import Database


class Subscription(NamedTuple):
    endpoint: str
    device: int
    p256dh: str
    auth: str


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def add(db: Database, name: str, now: int) -> tuple[int, str]:
    """Returns the new device's id and its token."""
    token = f"nd_{secrets.token_urlsafe(32)}"
    return db.execute("INSERT INTO devices VALUES (NULL, ?, ?, ?)", (name, _hash(token), now)).lastrowid or 0, token


def with_token(db: Database, token: str) -> tuple[int, str] | None:
    """Returns the id and the name of the device that has this token."""
    found: tuple[int, str] | None = db.execute(
        "SELECT id, name FROM devices WHERE token_hash = ?", (_hash(token),)
    ).fetchone()
    return found


def listed(db: Database) -> list[dict[str, object]]:
    rows = db.execute("SELECT id, name, paired_at, id IN (SELECT device FROM subscriptions) FROM devices")
    return [{"id": each, "name": name, "paired_at": at, "push": bool(push)} for each, name, at, push in rows]


def revoke(db: Database, device: int) -> bool:
    return bool(db.execute("DELETE FROM devices WHERE id = ?", (device,)).rowcount)


def subscribe(db: Database, subscription: Subscription) -> None:
    db.execute("REPLACE INTO subscriptions VALUES (?, ?, ?, ?)", subscription)


def unsubscribe(db: Database, endpoint: str) -> None:
    db.execute("DELETE FROM subscriptions WHERE endpoint = ?", (endpoint,))


def subscriptions(db: Database) -> list[Subscription]:
    return [Subscription(*row) for row in db.execute("SELECT * FROM subscriptions")]
