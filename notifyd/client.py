"""Talking to the daemon."""

import contextlib
import json
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hooks import shim
from notifyd.deadlines import ALLOWED_SECS, CLIENT_GRACE_SECS, Deadline
from notifyd.errors import DaemonDown, Problem, Unknown, with_code
from notifyd.home import Home

MAX_SOCKET_PATH = 100
REPLY_SECS = 5.0
PING_SECS = 2.0
TYPING_SECS = 30.0


def connect(path: Path, timeout: float = REPLY_SECS) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(timeout)
    try:
        if len(os.fsencode(path)) <= MAX_SOCKET_PATH:
            connection.connect(str(path))
        else:
            with contextlib.chdir(path.parent):
                connection.connect(path.name)
    except OSError:
        connection.close()
        raise DaemonDown("notifyd is not running. Start it with `notifyd restart`.") from None
    return connection


def exchange(path: Path, request: dict[str, Any], timeout: float | None = None) -> dict[str, Any]:
    """A decision or a reply is given a deadline, so that it cannot take effect after we have stopped waiting."""
    op, silence = str(request.get("op")), "notifyd does not answer. Run `notifyd restart`."
    if allowed := ALLOWED_SECS.get(op):
        deadline = Deadline.after(min(allowed, timeout or allowed))
        request = request if "not_after" in request else {"deadline": deadline.at} | request
        timeout = timeout or deadline.patience(op, CLIENT_GRACE_SECS)
        silence = "notifyd did not answer, so it is unknown whether that arrived. Look before you send it again."
    with connect(path, timeout or REPLY_SECS) as connection, connection.makefile("rb") as replies:
        try:
            connection.sendall(json.dumps(request).encode() + b"\n")
            reply: dict[str, Any] = json.loads(replies.readline())
        except (OSError, ValueError):
            raise Unknown(silence) from None
    if reply.get("ok") is False:
        raise with_code("bad_request" if reply.get("bad_request") else reply.get("code"), reply["error"])
    return reply


def ping(home: Home) -> dict[str, Any] | None:
    with contextlib.suppress(Problem):
        return exchange(home.notify_socket, {"op": "ping"}, PING_SECS)
    return None


def start(home: Home) -> dict[str, Any]:
    """Start the daemon the way that a hook does, and wait until it answers."""
    home.create()
    shim.start_daemon(str(home.path))
    give_up = time.monotonic() + shim.START_SECS
    while not (running := ping(home)):
        if time.monotonic() > give_up:
            raise DaemonDown("notifyd did not start. Run `notifyd run` to see why.")
        time.sleep(0.02)
    return running


def call(home: Home, op: str, timeout: float | None = None, **fields: Any) -> dict[str, Any]:
    """Perform an operation, starting the daemon if need be."""
    request = {"op": op, **fields}
    try:
        return exchange(home.notify_socket, request, timeout)
    except DaemonDown:
        if not shim.may_start_daemon():
            raise
    start(home)
    return exchange(home.notify_socket, request, timeout)


def follow(home: Home, since_id: int | None) -> Iterator[dict[str, Any]]:
    """Each record after `since_id`, and the audio's state, until the daemon stops."""
    with connect(home.notify_socket) as connection, connection.makefile("rb") as replies, contextlib.suppress(OSError):
        connection.sendall(json.dumps({"op": "follow", "since_id": since_id}).encode() + b"\n")
        connection.settimeout(None)
        yield from (json.loads(line) for line in replies if line.endswith(b"\n"))
