"""Replaying the events that hooks left on disk while the daemon was away."""

import fcntl
import hashlib
import logging
import os
from collections.abc import Iterator
from typing import BinaryIO

import anyio

from hooks import shim
from hooks.envelope import MAX_LINE, Unreadable, open_envelope, parse_json
from hooks.report import Report
from notifyd.daemon import intake
from notifyd.daemon.operations import perform
from notifyd.daemon.services import Services
from notifyd.errors import BadRequest
from notifyd.home import Home

log = logging.getLogger(__name__)

BATCH_BYTES = 256 << 10


async def drain(services: Services) -> None:
    """The spool is renamed, stored, then deleted. After a crash it is replayed, and ids keep it from doubling."""
    home, ledger = services.home, services.ledger
    while home.replaying.exists() or await _take(home):
        unreadable: list[tuple[bytes, Exception]] = []
        with home.replaying.open("rb") as file:
            for batch in _batches(file):
                reports: list[Report] = []
                for offset, line in batch:
                    try:
                        fields = parse_json(line.removeprefix(b"\xef\xbb\xbf"))
                        if isinstance(fields, dict) and fields.get("op") == "notify":
                            ledger.record(reports)  # those before it, to keep the order
                            reports.clear()
                            await perform(services, fields)
                            continue
                        envelope = open_envelope(fields)
                        uid = envelope.id or hashlib.blake2b(b"%d %b" % (offset, line), digest_size=12).hexdigest()
                        if report := await intake.prepare(envelope, uid):
                            reports.append(report)
                    except (Unreadable, BadRequest) as error:
                        unreadable.append((line, error))
                ledger.record(reports)
                await anyio.lowlevel.checkpoint()
        for line, reason in unreadable:
            intake.set_aside(home, line, reason)
        home.replaying.unlink()


async def _take(home: Home) -> bool:
    if not home.spool.exists():
        return False
    lock = shim.open_lock(str(home.spool_lock))
    try:
        with anyio.move_on_after(2 * shim.ACK_SECS):  # a frozen hook may hold it for ever
            while not _try_lock(lock):
                await anyio.sleep(0.005)
        home.spool.rename(home.replaying)
    finally:
        os.close(lock)
    return True


def _try_lock(file: int) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _batches(file: BinaryIO) -> Iterator[list[tuple[int, bytes]]]:
    batch: list[tuple[int, bytes]] = []
    start = file.tell()
    while line := file.readline(MAX_LINE):
        if line.strip():
            batch.append((file.tell(), line.rstrip(b"\r\n")))
        if file.tell() - start > BATCH_BYTES:
            yield batch
            batch, start = [], file.tell()
    yield batch
