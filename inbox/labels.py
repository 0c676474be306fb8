"""The short names of states, for the screens and the commands alike."""

from collections.abc import Sequence

from notifyd.cli.formats import Row, as_table
from notifyd.clock import span
from notifyd.overview import Standing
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


def daemon_table(rows: Sequence[Row]) -> str:
    return as_table(
        [
            {key: row[key] for key in ("kind", "state", "pid")}
            | {"up": None if row["uptime_ms"] is None else span(row["uptime_ms"]), "health": row["reason"]}
            for row in rows
        ],
        fit=False,
    )


def summary_of(standing: Standing) -> str:
    return "(stale) " * standing.stale + standing.status.summary
