"""The application, as its screens and dialogs see it."""

from contextlib import AbstractContextManager
from typing import Protocol

from inbox.tui.aim import Aim
from inbox.tui.dialogs import Dialog
from notifyd.home import Home
from notifyd.overview import Standing
from notifyd.store.requests import Record


class Host(Protocol):
    home: Home
    standings: list[Standing]
    waiting: list[Record]
    aim: Aim

    def refresh(self, navigated: bool = False) -> None: ...

    def say(self, message: str, style: str = "") -> None: ...

    def open(self, dialog: Dialog) -> None: ...

    def act(self, action: str) -> None: ...

    def lend_terminal(self) -> AbstractContextManager[None]: ...
