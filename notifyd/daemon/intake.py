"""From a line of bytes to a report that is ready to store. What cannot be read is kept aside."""

import logging
import os
from typing import Any

import anyio
from msgspec.structs import replace

from hooks.envelope import Envelope, Unreadable
from hooks.events import Block, Kind
from hooks.payload import as_object
from hooks.registry import adapter_for
from hooks.report import Report, read_report, shorten
from notifyd import processes
from notifyd.clock import SECOND, now_ms
from notifyd.home import Home

log = logging.getLogger(__name__)

MAX_CORRUPT_LINE = 1 << 20
MAX_CORRUPT_FILE = 64 << 20
LAST_WORDS_WAIT = SECOND // 2


async def prepare(envelope: Envelope, uid: str) -> Report | None:
    if envelope.parents and not envelope.parents[0].argv:
        envelope.parents = processes.describe_parents(envelope.parents[0].pid) or envelope.parents
    try:
        report = read_report(envelope, uid)
    except Unreadable:
        raise
    except Exception as error:  # one odd payload must not block the spool behind it
        log.exception("The %s adapter failed on %s.", envelope.agent, envelope.raw_event)
        raise Unreadable(f"the adapter failed: {error!r}") from None
    if report and report.event.kind is Kind.DONE and not report.event.detail and not report.host:
        return await _with_last_words(report, envelope.payload)
    return report


async def _with_last_words(report: Report, payload: Any) -> Report:
    """Some agents write their reply to the transcript a moment after they say that the turn is over."""
    adapter, event = adapter_for(report.agent), report.event
    give_up = min(event.ts, now_ms()) + LAST_WORDS_WAIT
    while (words := adapter.last_words(as_object(payload), event.ts)) is None and now_ms() < give_up:
        await anyio.sleep(0.01)
    if not words or not words.strip():
        return report
    return replace(report, event=replace(event, summary=shorten(words.strip()), detail=(Block("text", words),)))


def set_aside(home: Home, line: bytes, reason: Exception) -> None:
    log.warning("Unreadable input (%.200s) was added to %s.", reason, home.corrupt)
    try:
        with home.corrupt.open("ab") as file:
            file.write(line[:MAX_CORRUPT_LINE] + b"\n")
            if file.tell() > MAX_CORRUPT_FILE:
                os.replace(home.corrupt, f"{home.corrupt}.1")
    except OSError as error:
        log.error("It could not be kept: %s", error)
