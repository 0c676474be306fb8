"""The phone's app: its files, pairing, push, and what it reads and does."""

import mimetypes
from functools import partial
from pathlib import Path

import anyio
from starlette.responses import Response

from hooks.payload import as_object, text
from notifyd.alerts.channels import push
from notifyd.daemon.operations import unless_given_up
from notifyd.daemon.operations.devices import redeem
from notifyd.errors import BadRequest
from notifyd.model import message
from notifyd.protocol import Fields
from notifyd.store import devices
from notifyd.web import views
from notifyd.web.access import Needs
from notifyd.web.calls import Call, Routes

STATIC = Path(__file__).with_name("static")
FILE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}
HANG_UP_SECS = 0.02
ACTIONS = ("decide", "release", "reply", "away", "snooze", "mark")


async def _file(path: Path, _: Call) -> Response:
    return Response(path.read_bytes(), headers=FILE_HEADERS, media_type=mimetypes.guess_type(path.name)[0])


async def _pair(call: Call) -> Fields:
    fields = await call.body()
    call.gate.check_guessing()
    if not redeem(call.services, text(fields, "code")):
        raise call.gate.wrong_guess()
    return await call.perform("token", name=text(fields, "name")[:100] or "A browser")


async def _overview(call: Call) -> Fields:
    return views.overview(call.services)


async def _row(call: Call) -> Fields:
    return views.row(call.services.db, message.number("id", call.request.path_params["id"]))


async def _act(op: str, call: Call) -> Fields:
    assert call.device
    fields = await call.body() | {"via": f"web app on {call.device[1]}"[:200]}
    if call.services.stalls.waited_secs():
        await anyio.sleep(HANG_UP_SECS)  # The end of a connection is read only after its request.
        fields = unless_given_up(call.services, fields, await call.request.is_disconnected())
    return await call.perform(op, **fields)


async def _vapid_key(call: Call) -> Fields:
    return {"publicKey": push.public_key(call.services.home)}


async def _subscribe(call: Call) -> Fields:
    assert call.device
    fields = await call.body()
    endpoint, keys = text(fields, "endpoint"), as_object(fields.get("keys"))
    if not (endpoint.startswith(("https://", "http://")) and text(keys, "p256dh") and text(keys, "auth")):
        raise BadRequest("A subscription takes an http(s) `endpoint`, and `keys` with `p256dh` and `auth`.")
    push.public_key(call.services.home)  # The key is made now, so that two senders never race to make it.
    subscription = devices.Subscription(endpoint, call.device[0], keys["p256dh"], keys["auth"])
    call.services.writer.write(devices.subscribe, subscription)
    return {"success": True}


async def _unsubscribe(call: Call) -> Fields:
    if not (endpoint := text(await call.body(), "endpoint")):
        raise BadRequest("`endpoint` is missing: it takes the subscription's address.")
    call.services.writer.write(devices.unsubscribe, endpoint)
    return {"success": True}


ROUTES: Routes = (
    ("GET", "/", Needs.NOTHING, partial(_file, STATIC / "index.html")),
    *(("GET", f"/{path.name}", Needs.NOTHING, partial(_file, path)) for path in sorted(STATIC.iterdir())),
    ("POST", "/pair", Needs.NOTHING, _pair),
    ("GET", "/api/overview", Needs.TOKEN, _overview),
    ("GET", "/api/rows/{id}", Needs.TOKEN, _row),
    *(("POST", f"/api/{op}", Needs.TOKEN, partial(_act, op)) for op in ACTIONS),
    ("GET", "/push/vapid-key", Needs.TOKEN, _vapid_key),
    ("POST", "/push/subscribe", Needs.TOKEN, _subscribe),
    ("POST", "/push/unsubscribe", Needs.TOKEN, _unsubscribe),
)
