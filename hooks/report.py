"""An envelope, read by its agent's adapter."""

import os
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hooks.adapter import pid_from
from hooks.decisions import Wait
from hooks.envelope import Envelope
from hooks.events import Block, Event, Place
from hooks.payload import as_object, text
from hooks.registry import adapter_for
from hooks.shim import HOLD_ALL, MANAGED, MAX_PAYLOAD

MAX_SUMMARY = 500
MAX_HOOK_START_MS = 10_000


class Report(Struct, frozen=True):
    host: str  # empty for this machine
    agent: str
    session_id: str
    raw_event: str
    event: Event
    place: Place
    payload: Any = None
    oversized: bool = False  # the payload was too large to send
    from_shim: bool = False  # so `place` is all that can be known
    wait: Wait | None = None


def shorten(summary: str) -> str:
    return summary if len(summary) <= MAX_SUMMARY else summary[: MAX_SUMMARY - 1] + "…"


def read_report(envelope: Envelope, uid: str) -> Report | None:
    adapter = adapter_for(envelope.agent)
    payload = as_object(envelope.payload)
    session_id = adapter.session_id(payload)
    name, _, qualifier = envelope.raw_event.partition(":")
    if not (event := adapter.read(name, qualifier, payload)):
        return None
    # An agent's own stamp orders its concurrent hooks better than the moments at which they started.
    ts = event.ts if 0 <= envelope.ts - event.ts < MAX_HOOK_START_MS else envelope.ts
    event = replace(event, ts=ts, uid=uid, summary=shorten(event.summary))
    oversized = envelope.payload_head is not None
    if oversized:
        note = f"The input is over {MAX_PAYLOAD >> 20} MiB: read it in the terminal."
        event = replace(event, detail=(Block("text", note),), calls=(), tool_input=None)

    cwd = envelope.cwd or text(payload, "cwd", "working_directory")[:4096]
    place = Place(
        cwd=cwd,
        project=envelope.project or os.path.basename(cwd.rstrip("/")) or cwd,
        tmux_socket=envelope.env.get("TMUX", "").rsplit(",", 2)[0],
        tmux_pane=envelope.env.get("TMUX_PANE", ""),
    )
    place = adapter.locate(envelope, place)
    host = "" if envelope.host == os.uname().nodename else envelope.host
    if host:  # its processes and files are not ours to look at
        place = Place(cwd=place.cwd, project=place.project, headless=place.headless)
    wait = None
    if envelope.waiting_pid is not None and name == adapter.deciding_event and not oversized:
        pid, managed_by = 0 if host else envelope.waiting_pid, pid_from(envelope, MANAGED.decode())
        wait = Wait(adapter.asks(envelope, place), pid, managed_by, HOLD_ALL.decode() in envelope.env)
    return Report(
        host=host,
        agent=envelope.agent,
        session_id=session_id if event.owner and session_id else envelope.session_id or session_id,
        raw_event=envelope.raw_event,
        event=event,
        place=place,
        payload=None if oversized else envelope.payload,
        oversized=oversized,
        from_shim=bool(envelope.parents),
        wait=wait,
    )
