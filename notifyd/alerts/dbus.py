"""Banners on Linux, through desktop-notifier."""

import html
from contextlib import suppress
from functools import partial
from typing import Any

from dbus_fast.errors import DBusError
from desktop_notifier import Button, Icon, Notification, Urgency
from desktop_notifier.backends.dbus import DBusDesktopNotifier

from notifyd.alerts.alert import Alert, Press
from notifyd.text import one_line, visible

# GNOME shows six lines of about fifty characters, and cuts the rest without saying so.
MAX_CHARACTERS, MAX_LINES = 160, 4


class DBus:
    def __init__(self, press: Press) -> None:
        self._press = press
        self._shown: dict[str, int] = {}
        self._backend = DBusDesktopNotifier("notifyd", Icon(name="utilities-terminal"))

    async def check(self) -> None:
        await self._server_capabilities()
        self._disconnect()

    def _disconnect(self) -> None:
        if bus := getattr(self._backend, "bus", None):
            bus.disconnect()
        self._backend = DBusDesktopNotifier(self._backend.app_name, self._backend.app_icon)

    async def show(self, alert: Alert) -> None:
        capabilities = await self._server_capabilities()
        whole = alert.whole_input(MAX_CHARACTERS, MAX_LINES) if {"actions", "body"} <= set(capabilities) else None
        body = whole or visible(alert.entry.summary)
        notification = Notification(
            one_line(alert.title),
            html.escape(body, quote=False) if "body-markup" in capabilities else body,
            Urgency.Critical if alert.is_prompt else Urgency.Normal,
            buttons=self._buttons(alert.asked.record.id) if whole and alert.asked else (),
            on_clicked=partial(self._press, {"op": "jump", "session": alert.entry.session}),
            identifier=alert.entry.uid,
        )
        await self.withdraw(alert.entry.uid)  # a reminder takes the place of the first banner
        self._backend._platform_to_interface_notification_identifier.inverse.pop(alert.entry.uid, None)
        await self._backend.send(notification)
        if (
            number := self._backend._platform_to_interface_notification_identifier.inverse.get(alert.entry.uid)
        ) is None:
            raise OSError("the notification service refused it")
        self._shown[alert.entry.uid] = number

    def _buttons(self, request_id: str) -> tuple[Button, ...]:
        decide = {"op": "decide", "id": request_id, "via": "banner"}
        return tuple(
            Button(decision.capitalize(), partial(self._press, decide | {"decision": decision}))
            for decision in ("approve", "deny")
        )

    async def withdraw(self, uid: str) -> None:
        """desktop-notifier forgets a banner once it is clicked, but dunst leaves it up, so it is closed by number."""
        interface: Any = self._backend.interface
        if (number := self._shown.pop(uid, None)) is not None and interface:
            with suppress(DBusError):  # the user has closed it
                await interface.call_close_notification(number)

    async def _server_capabilities(self) -> list[str]:
        """desktop-notifier neither escapes markup nor says whether the server reads it."""
        try:
            await self._backend.get_capabilities()
            interface: Any = self._backend.interface
            return list(await interface.call_get_capabilities())
        except BaseException:
            self._disconnect()  # it never reconnects, and the desktop may come back
            raise
