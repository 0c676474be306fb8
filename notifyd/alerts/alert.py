"""What a channel is given to say."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from hooks.events import Kind
from notifyd.held import Asked
from notifyd.store.deliveries import Result
from notifyd.store.entries import HOOK, Entry
from notifyd.text import visible, with_marked_breaks

Press = Callable[[dict[str, Any]], object]  # performs an operation for the user

WANTS: dict[str, tuple[str, str]] = {
    Kind.APPROVAL: ("!", "needs approval"),
    Kind.ERROR: ("!", "hit an error"),
    Kind.QUESTION: ("?", "has a question"),
    Kind.NOTICE: ("?", "is waiting"),
    Kind.IDLE: ("?", "is waiting"),
    Kind.DONE: ("✓", "finished"),
}


def where(project: str, host: str) -> str:
    return f"{project}@{host}" if host else project


def marker(entry: Entry) -> str | None:
    return WANTS[entry.kind][0] if entry.source == HOOK else None


def headline(entry: Entry) -> str:
    is_event = entry.source == HOOK
    what = f"{entry.agent.capitalize()} {WANTS[entry.kind][1]}" if is_event else f"{entry.kind} from {entry.agent}"
    return ": ".join(filter(None, (where(entry.project, entry.host), what)))


class Alert(Struct, frozen=True):
    entry: Entry
    may_pass: bool = False
    asked: Asked | None = None  # if it is held
    message: dict[str, Any] | None = None  # the record, if it is no hook event
    voice: str | None = None
    is_reminder: bool = False
    own_title: str = ""  # It is set for a notice from notifyd itself, which has no row.

    @classmethod
    def notice(cls, uid: str, title: str, text: str) -> "Alert":
        entry = Entry(0, uid, HOOK, 0, "", "notifyd", "", None, "", "", "", Kind.ERROR, text, False, False, False)
        return cls(entry, own_title=title)

    @property
    def body(self) -> str:
        return (with_marked_breaks if self.entry.kind == Kind.APPROVAL else visible)(self.entry.summary)

    def whole_input(self, characters: int, lines: int) -> str | None:
        """All that a yes would cover, if this is a held approval and that fits."""
        if not self.asked or self.entry.kind != Kind.APPROVAL:
            return None
        parts = [block.text[: characters + 1] for block in self.asked.detail]
        if not any(block.style == "command" for block in self.asked.detail):
            parts.insert(0, self.asked.tool)
        text = with_marked_breaks("\n".join(filter(None, [*parts, self.asked.warning])))
        return text if len(text) <= characters and text.count("\n") < lines else None

    @property
    def title(self) -> str:
        if self.own_title or self.message:
            return self.own_title or headline(self.entry)
        return f"[{marker(self.entry)}] {headline(self.entry)}" + (", still" if self.is_reminder else "")

    @property
    def kind(self) -> str:
        """As rules name it."""
        return "message" if self.message else Kind.QUESTION if self.entry.kind == Kind.NOTICE else self.entry.kind

    @property
    def is_prompt(self) -> bool:
        return not self.message and self.entry.kind in (Kind.APPROVAL, Kind.QUESTION)

    @property
    def is_blocking(self) -> bool:
        return self.kind in (Kind.APPROVAL, Kind.QUESTION, Kind.ERROR)


Done = Callable[[Result, str], None]


class Channel:
    """A way to reach the user. It takes an alert without waiting, and says later what came of it."""

    name: str
    reaches: str  # the policy's name for it

    def is_set_up(self) -> bool:
        return True

    def send(self, alert: Alert, done: Done) -> None:
        raise NotImplementedError

    def withdraw(self, uid: str) -> None:
        """The row has been dealt with."""

    def follow_config(self) -> None:
        """The config may have changed."""

    async def run(self) -> None:
        pass
