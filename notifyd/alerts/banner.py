"""Desktop banners: the platform's own way first, plyer where that does not serve."""

import html
import logging
import os
import sys
import threading
import warnings
from collections import deque
from contextlib import suppress
from typing import Protocol

import anyio

from notifyd.alerts.alert import Alert, Channel, Done, Press
from notifyd.store.deliveries import Result
from notifyd.text import one_line, visible

log = logging.getLogger(__name__)

TIMEOUT_SECS = 5
MAX_WAITING = 100


class Notifier(Protocol):
    async def check(self) -> None: ...

    async def show(self, alert: Alert) -> None: ...

    async def withdraw(self, uid: str) -> None: ...


class Osascript:
    # The text travels in argv, so nothing in it is ever read as AppleScript.
    SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")

    async def check(self) -> None:
        await anyio.run_process(["osascript", "-e", "return"])

    async def show(self, alert: Alert) -> None:
        script = [word for line in self.SCRIPT for word in ("-e", line)]
        await anyio.run_process(["osascript", *script, "--", one_line(alert.title), one_line(alert.entry.summary)])

    async def withdraw(self, uid: str) -> None:
        """macOS gives a script no handle on its banner."""


class Plyer:
    def __init__(self) -> None:
        self._busy = threading.Lock()

    async def check(self) -> None:
        """plyer cannot be asked."""

    async def show(self, alert: Alert) -> None:
        if self._busy.locked():
            raise TimeoutError("its last call has not returned")
        await anyio.to_thread.run_sync(self._notify, alert, abandon_on_cancel=True)

    def _notify(self, alert: Alert) -> None:
        from plyer import notification

        title, body = one_line(alert.title), visible(alert.entry.summary)
        if sys.platform == "linux":
            # plyer hands both to a program as they are: markup, escapes and a leading dash would be acted on.
            body = html.escape(body, quote=False).replace("\\", "\\\\")
            body = f" {body}" if body.startswith("-") else body
            if os.path.isdir("/app"):  # it then takes this for a Flatpak, and puts both in single quotes
                title, body = title.replace("\\", "\\\\").replace("'", "\\'"), body.replace("'", "\\'")
        with self._busy, warnings.catch_warnings(action="ignore"):
            notification.notify(title=title, message=body, app_name="notifyd")

    async def withdraw(self, uid: str) -> None:
        """plyer gives no handle on a banner."""


def notifiers(press: Press) -> list[Notifier]:
    if sys.platform == "darwin":
        return [Osascript(), Plyer()]
    from notifyd.alerts.dbus import DBus

    return [DBus(press), Plyer()]


async def check() -> None:
    """Raises what a banner would run into, without showing one."""
    with anyio.fail_after(TIMEOUT_SECS):
        await notifiers(lambda _: None)[0].check()


class Banners(Channel):
    """Shows one banner at a time, from a queue, so that a slow notifier holds up nothing else."""

    name = reaches = "banner"

    def __init__(self, press: Press) -> None:
        self._press = press
        self._jobs: deque[tuple[Alert, Done] | str] = deque()
        self._news = anyio.Event()
        self._notifiers: list[Notifier] = []
        self._wanted: set[str] = set()
        self._last_failure = ""

    def send(self, alert: Alert, done: Done) -> None:
        if len(self._jobs) >= MAX_WAITING:
            done(Result.HELD_BACK, f"{MAX_WAITING} banners were waiting")
            return
        self._wanted.add(alert.entry.uid)
        self._jobs.append((alert, done))
        self._news.set()

    def withdraw(self, uid: str) -> None:
        if uid in self._wanted:
            self._wanted.remove(uid)
            self._jobs.append(uid)
            self._news.set()

    async def run(self) -> None:
        while True:
            await self._news.wait()
            # The import takes 60 ms.
            self._notifiers = self._notifiers or await anyio.to_thread.run_sync(notifiers, self._press)
            self._news = anyio.Event()
            failure = None
            while self._jobs:
                if isinstance(job := self._jobs.popleft(), str):
                    with suppress(Exception), anyio.move_on_after(TIMEOUT_SECS):
                        await self._notifiers[0].withdraw(job)
                elif job[0].entry.uid in self._wanted:
                    result, reason = failure or await self._show(job[0])
                    failure = (result, reason) if result is Result.FAILED else None  # the rest would fare the same
                    job[1](result, reason)
                else:
                    job[1](Result.HELD_BACK, "it was dealt with before its turn")

    async def _show(self, alert: Alert) -> tuple[Result, str]:
        failures = []
        for notifier in self._notifiers:
            try:
                with anyio.fail_after(TIMEOUT_SECS):
                    await notifier.show(alert)
                return Result.SENT, f"shown through {type(notifier).__name__}"
            except Exception as error:
                failures.append(f"{type(notifier).__name__}: {str(error) or 'no answer'}")
        if (failure := "; ".join(failures)) != self._last_failure:
            log.warning("No banner could be shown (%s). Is a notification service running?", failure)
            self._last_failure = failure
        return Result.FAILED, failure
