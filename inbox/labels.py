"""The short names of states, for the screens and the commands alike."""

from notifyd.sessions import State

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


def bracketed(marker: str | None) -> str:
    return f"[{marker}]" if marker else ""
