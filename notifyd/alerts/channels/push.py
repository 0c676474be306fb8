"""Web Push, to the devices that have subscribed."""

import base64
import json
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import anyio

from install.edits import write_atomically
from notifyd.alerts.alert import Alert
from notifyd.alerts.channels.phone import TIMEOUT_SECS, Phone, Send, Undelivered, clipped, refused
from notifyd.home import Home
from notifyd.model import message
from notifyd.store import devices
from notifyd.store.devices import Subscription
from notifyd.store.writer import Writer
from notifyd.text import one_line, visible

# Push services demand a contact, and Apple's refuses one at localhost.
CONTACT = "mailto:notifyd@example.com"
KEEP_SECS = 3600
MAX_TITLE, MAX_BODY = 200, 1500  # These are in bytes. With JSON's escapes, all must fit in 4 KiB.


def vapid_key(home: Home) -> Any:
    from py_vapid import Vapid

    if not home.vapid_key.exists():
        key = Vapid()
        key.generate_keys()
        write_atomically(home.vapid_key, key.private_pem(), 0o600)
    return Vapid.from_pem(home.vapid_key.read_bytes())


def public_key(home: Home) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    point = vapid_key(home).public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return base64.urlsafe_b64encode(point).decode().rstrip("=")


def _payload(alert: Alert) -> str:
    entry, title, body = alert.entry, alert.title, alert.body
    if record := alert.message:
        title, body = f"{message.look(record)[0]} {entry.project or 'notifyd'}", f"{entry.kind.upper()} — {body}"
    fields = {
        "title": clipped(one_line(title), MAX_TITLE),
        "body": clipped(visible(body), MAX_BODY),
        "icon": "/logo.png",
        "tag": f"an-msg-{entry.id}",
        "data": {"id": entry.id, "type": entry.kind, "url": "/" if record else f"/#row={entry.id}"},
    }
    return json.dumps(fields, ensure_ascii=False)


class Push(Phone):
    name = "push"

    def __init__(self, home: Home, writer: Writer) -> None:
        super().__init__()
        self._home, self._writer, self._db = home, writer, writer.db

    def is_set_up(self) -> bool:
        return bool(devices.subscriptions(self._db))

    def sends(self, alert: Alert) -> list[Send]:
        return [partial(self._send, each, _payload(alert)) for each in devices.subscriptions(self._db)]

    def _send(self, subscription: Subscription, payload: str) -> None:
        from pywebpush import WebPushException, webpush

        info = {"endpoint": subscription.endpoint, "keys": {"p256dh": subscription.p256dh, "auth": subscription.auth}}
        claims = {"sub": CONTACT}  # It is made anew each time, as pywebpush writes the audience into it.
        key, urgent = vapid_key(self._home), {"Urgency": "high"}
        try:
            webpush(info, payload, key, claims, timeout=TIMEOUT_SECS, ttl=KEEP_SECS, headers=urgent)
        except WebPushException as error:
            service = urlsplit(subscription.endpoint).hostname or "the push service"
            if error.response is None:
                raise Undelivered(f"the subscription at {service} has bad keys", is_final=True) from None
            if error.response.status_code in (404, 410):
                anyio.from_thread.run_sync(self._writer.write, devices.unsubscribe, subscription.endpoint)
                raise Undelivered(f"{service} says that the subscription is over, so it was dropped", True) from None
            raise refused(service, error.response.status_code) from None
