"""Whether and when a row makes an alert: a pure function."""

from notifyd.alerts.alert import Alert
from notifyd.clock import MINUTE, SECOND
from notifyd.config import Alerts

STALE_AFTER = 5 * MINUTE
GRACE = 2 * SECOND


def delay(alert: Alert, now: int) -> int:
    """How long to give the agent to settle it alone."""
    return min(max(alert.entry.ts + GRACE - now, 0), GRACE) if alert.may_pass else 0


def is_wanted(alert: Alert, last_alike: int | None, config: Alerts, now: int) -> bool:
    """`last_alike` is the time of the last event of the same session and name that made an alert."""
    if now - alert.entry.ts > STALE_AFTER:
        return False
    if alert.is_blocking or last_alike is None or alert.prompted_at > last_alike:
        return True
    return abs(alert.entry.ts - last_alike) >= config.debounce_secs * SECOND
