"""Desktop banners: the platform's own way first, plyer where that does not serve."""

import html
import logging
import os
import sys
import threading
import warnings
from typing import Protocol

import anyio

from notifyd.alerts.alert import Alert, Press
from notifyd.text import one_line, visible

log = logging.getLogger(__name__)

TIMEOUT_SECS = 5
MAX_WAITING = 100


class Notifier(Protocol):
    async def show(self, alert: Alert) -> None: ...

    async def withdraw(self, uid: str) -> None: ...


class Osascript:
    # The text travels in argv, so nothing in it is ever read as AppleScript.
    SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")

    async def show(self, alert: Alert) -> None:
        script = [word for line in self.SCRIPT for word in ("-e", line)]
        await anyio.run_process(["osascript", *script, "--", one_line(alert.title), one_line(alert.entry.summary)])

    async def withdraw(self, uid: str) -> None:
        """macOS gives a script no handle on its banner."""


class Plyer:
    def __init__(self) -> None:
        self._busy = threading.Lock()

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


class Banners:
    """Shows one banner at a time, from a queue, so that a slow notifier holds up nothing else."""

    def __init__(self, press: Press) -> None:
        self._press = press
        self._send, self._jobs = anyio.create_memory_object_stream[Alert | str](MAX_WAITING)
        self._wanted: set[str] = set()
        self._last_failure = ""

    def show(self, alert: Alert) -> None:
        if self._enqueue(alert):
            self._wanted.add(alert.entry.uid)

    def withdraw(self, uid: str) -> None:
        if uid in self._wanted:
            self._wanted.remove(uid)
            self._enqueue(uid)

    def _enqueue(self, job: Alert | str) -> bool:
        try:
            self._send.send_nowait(job)
        except anyio.WouldBlock:
            return False
        return True

    async def run(self) -> None:
        ways: list[Notifier] = []
        async for job in self._jobs:
            if isinstance(job, Alert) and job.entry.uid not in self._wanted:
                continue
            ways = ways or await anyio.to_thread.run_sync(notifiers, self._press)  # the import takes 60 ms
            failures = []
            for notifier in ways:
                try:
                    with anyio.fail_after(TIMEOUT_SECS):
                        await (notifier.show(job) if isinstance(job, Alert) else notifier.withdraw(job))
                    break
                except Exception as error:
                    failures.append(f"{type(notifier).__name__}: {str(error) or 'no answer'}")
            else:
                if (failure := "; ".join(failures)) != self._last_failure:
                    log.warning("No banner could be shown (%s). Is a notification service running?", failure)
                    self._last_failure = failure
