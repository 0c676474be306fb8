"""What the screens share: a list, the detail of its selected row, and the keys that work on both."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Generic, Protocol

import urwid

from inbox.going import go_to
from inbox.tui import detail
from inbox.tui.dialogs import Dialog, Reader
from inbox.tui.widgets import Item, Line, Pager, Rows, Split, cell, framed
from notifyd.alerts.alert import headline
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.overview import Standing
from notifyd.store import entries
from notifyd.store.database import Database
from notifyd.store.entries import Entry
from notifyd.store.timelines import Timeline

PAGE = 10


class Host(Protocol):
    """The application, as a screen sees it."""

    home: Home
    standings: list[Standing]

    def refresh(self) -> None: ...

    def say(self, message: str, style: str = "") -> None: ...

    def open(self, dialog: Dialog) -> None: ...

    def act(self, action: str) -> None: ...

    def lend_terminal(self) -> AbstractContextManager[None]: ...


class Screen(Generic[Item]):
    name: str

    def __init__(self, host: Host, identity: Callable[[Item], Hashable]) -> None:
        self.host = host
        self.rows = Rows(identity, self.draw_row, self.heading, host.refresh)
        self.pager = Pager("Space reads it all, J and K scroll")
        self.list_box = framed(self.rows, self.name.capitalize())
        self._detail_box = framed(urwid.Padding(self.pager, left=1, right=1))
        self.widget = Split(self.rows, self.list_box, self._detail_box)
        self._raw = False
        self._title = ""
        self._shown: object = None

    def load(self, db: Database) -> None:
        """Read the list and the selected row's detail."""
        raise NotImplementedError

    def heading(self, width: int) -> str:
        raise NotImplementedError

    def draw_row(self, item: Item, width: int) -> Line:
        raise NotImplementedError

    def offers(self, action: str) -> bool:
        """Whether the action's key is worth showing now."""
        return action in ("help", "back", "quit") or self.rows.selected is not None

    def show_entry(self, db: Database, entry: Entry) -> None:
        if self._shown != (shown := (entry.id, self._raw)):
            content = entries.content(db, entry.id)
            lines = detail.raw_lines(content) if self._raw else detail.detail_lines(entry, content)
            self.show_detail(headline(entry) + (" (raw payload)" if self._raw else ""), lines)
            self._shown = shown

    def show_detail(self, title: str, lines: list[Line]) -> None:
        self._shown, self._title = None, cell(title, 70).rstrip()
        self._detail_box.set_title(self._title)
        self.pager.show(lines)

    def jump_to(self, timeline: Timeline | None) -> None:
        if not timeline:
            raise Problem("This row belongs to no session, so there is no pane to jump to.")
        self.host.say(f"Jumped to {go_to(self.host.home, timeline, self.host.lend_terminal)}.")

    def do_up(self) -> None:
        self.rows.move(-1)

    def do_down(self) -> None:
        self.rows.move(1)

    def do_page_up(self) -> None:
        self.rows.move(-PAGE)

    def do_page_down(self) -> None:
        self.rows.move(PAGE)

    def do_first(self) -> None:
        self.rows.move(-len(self.rows.items))

    def do_last(self) -> None:
        self.rows.move(len(self.rows.items))

    def do_scroll_down(self) -> None:
        self.pager.scroll("down", 3)

    def do_scroll_up(self) -> None:
        self.pager.scroll("up", 3)

    def do_toggle_raw(self) -> None:
        self._raw = not self._raw

    def do_read_all(self) -> None:
        if self.rows.selected is not None:
            self.host.open(Reader(self._title, list(self.pager.lines)))
