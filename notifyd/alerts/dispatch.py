"""Taking new rows to the channels, as the policy allows, and taking them back once dealt with."""

from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup

from notifyd.alerts import policy
from notifyd.alerts.alert import Alert, Press
from notifyd.alerts.banner import Banners
from notifyd.clock import SECOND, now_ms
from notifyd.config import Config

MAX_REMEMBERED = 2000


class Dispatcher:
    def __init__(self, tasks: TaskGroup, config: Callable[[], Config], press: Press) -> None:
        self._tasks = tasks
        self._config = config
        self._banners = Banners(press)
        self._delayed: set[str] = set()
        self._last_alike: dict[tuple[int | None, str], int] = {}
        tasks.start_soon(self._banners.run)

    def raise_alert(self, alert: Alert) -> None:
        if wait := policy.delay(alert, now_ms()):
            self._delayed.add(alert.entry.uid)
            self._tasks.start_soon(self._send_later, alert, wait)
        else:
            self._send(alert)

    def withdraw(self, uid: str) -> None:
        self._delayed.discard(uid)
        self._banners.withdraw(uid)

    async def _send_later(self, alert: Alert, wait: int) -> None:
        await anyio.sleep(wait / SECOND)
        if alert.entry.uid in self._delayed:
            self._delayed.remove(alert.entry.uid)
            self._send(alert)

    def _send(self, alert: Alert) -> None:
        config, key = self._config().alerts, (alert.entry.session, alert.entry.raw_event)
        if not policy.is_wanted(alert, self._last_alike.get(key), config, now_ms()):
            return
        self._last_alike.pop(key, None)
        self._last_alike[key] = alert.entry.ts
        if len(self._last_alike) > MAX_REMEMBERED:
            del self._last_alike[next(iter(self._last_alike))]
        if config.banners:
            self._banners.show(alert)
