"""What each channel did about a row, for the command and the detail pane alike."""

from typing import Any

from notifyd.alerts.policy import CHANNELS, DESK, PHONE
from notifyd.store import deliveries
from notifyd.store.database import Database
from notifyd.store.entries import Entry


def explain(db: Database, entry: Entry) -> list[dict[str, Any]]:
    past = deliveries.of_entry(db, entry.id)
    rows: list[dict[str, Any]] = [
        {
            "channel": each.channel,
            "outcome": each.outcome,
            "reason": each.reason,
            "ts": each.ts,
            "stage": each.stage.partition("@")[0],
        }
        for each in sorted(past, key=lambda each: (each.stage != DESK, each.stage != PHONE, each.ts))
    ]
    for channel in CHANNELS:
        stage = PHONE if channel == PHONE else DESK
        if not any(each.stage == stage for each in past):
            if entry.uid.startswith("import-"):
                outcome, reason = "held back", "it was imported"
            elif entry.host and not entry.open:
                outcome, reason = "held back", "it was over by the time that it came over the link"
            elif entry.open or not (entry.read or entry.dismissed):
                outcome, reason = "waiting", "its time has not come, or the daemon is not running"
            else:
                outcome, reason = "held back", "it was dealt with first"
            rows.append({"channel": channel, "outcome": outcome, "reason": reason, "ts": None, "stage": stage})
    return rows
