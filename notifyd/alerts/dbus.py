"""Banners on Linux, through desktop-notifier."""

import html
from contextlib import suppress
from typing import Any

from desktop_notifier import Icon, Notification, Urgency
from desktop_notifier.backends.dbus import DBusDesktopNotifier

from notifyd.alerts.alert import Alert
from notifyd.text import one_line, visible


class DBus:
    def __init__(self) -> None:
        self._backend = DBusDesktopNotifier("notifyd", Icon(name="utilities-terminal"))

    async def show(self, alert: Alert) -> None:
        body = visible(alert.entry.summary)
        if "body-markup" in await self._server_capabilities():
            body = html.escape(body, quote=False)
        urgency = Urgency.Critical if alert.is_blocking else Urgency.Normal
        await self._backend.send(Notification(one_line(alert.title), body, urgency, identifier=alert.entry.uid))
        if alert.entry.uid not in await self._backend.get_current_notifications():
            raise OSError("the notification service refused it")

    async def withdraw(self, uid: str) -> None:
        with suppress(KeyError):  # the user has closed it
            if uid in await self._backend.get_current_notifications():
                await self._backend.clear(uid)

    async def _server_capabilities(self) -> list[str]:
        """desktop-notifier neither escapes markup nor says whether the server reads it."""
        try:
            await self._backend.get_capabilities()
            interface: Any = self._backend.interface
            return list(await interface.call_get_capabilities())
        except BaseException:
            # It never reconnects, and the desktop may come back.
            if bus := getattr(self._backend, "bus", None):
                bus.disconnect()
            self._backend = DBusDesktopNotifier(self._backend.app_name, self._backend.app_icon)
            raise
