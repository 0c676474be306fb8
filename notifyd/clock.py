"""Time as the store keeps it, in epoch milliseconds, and as people read it."""

import time
from datetime import datetime

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def span(ms: int) -> str:
    for unit, letter in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m")):
        if ms >= unit:
            return f"{ms // unit}{letter}"
    return f"{max(ms, 0) // SECOND}s"


def local_time(ts: int) -> str:
    moment = datetime.fromtimestamp(ts / 1000)
    return moment.strftime("%H:%M:%S" if moment.date() == datetime.now().date() else "%b %d %H:%M")
