"""The words and marks by which rows and sessions are known, on every screen and in every alert."""

import os

from hooks.events import Kind
from notifyd.model.sessions import MARKERS, STATE_OF_ROW, State
from notifyd.store.entries import HOOK, Entry

PHRASES: dict[str, str] = {
    Kind.APPROVAL: "needs approval",
    Kind.ERROR: "hit an error",
    Kind.QUESTION: "has a question",
    Kind.NOTICE: "is waiting",
    Kind.IDLE: "is waiting",
    Kind.DONE: "finished",
}
BADGES = {
    State.APPROVAL: "APRV",
    State.ERROR: "ERR",
    State.QUESTION: "ASK",
    State.DONE: "DONE",
    State.IDLE: "IDLE",
    State.RUNNING: "RUN",
    State.STARTING: "STRT",
    State.ENDED: "",
}


def where(project: str, host: str) -> str:
    return f"{project}@{host}" if host else project


def host_name(stored: str) -> str:
    # This machine is stored without its name, which on a laptop changes with the network.
    return stored or os.uname().nodename


def marker(entry: Entry) -> str | None:
    return MARKERS[STATE_OF_ROW[Kind(entry.kind)]] if entry.source == HOOK else None


def bracketed(marker: str | None) -> str:
    return f"[{marker}]" if marker else ""


def headline(entry: Entry) -> str:
    is_event = entry.source == HOOK
    what = f"{entry.agent.capitalize()} {PHRASES[entry.kind]}" if is_event else f"{entry.kind} from {entry.agent}"
    return ": ".join(filter(None, (where(entry.project, entry.host), what)))
