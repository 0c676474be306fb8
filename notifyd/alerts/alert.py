"""What a channel is given to say."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from hooks.events import Kind
from notifyd.held import Asked
from notifyd.store.entries import Entry
from notifyd.text import visible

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


def headline(entry: Entry) -> str:
    what = f"{entry.agent.capitalize()} {WANTS[entry.kind][1]}"
    return ": ".join(filter(None, (where(entry.project, entry.host), what)))


class Alert(Struct, frozen=True):
    entry: Entry
    may_pass: bool = False
    prompted_at: int = 0  # the session's last prompt from a human
    asked: Asked | None = None  # if it is held

    def whole_input(self, characters: int, lines: int) -> str | None:
        """All that a yes would cover, if this is a held approval and that fits."""
        if not self.asked or self.entry.kind != Kind.APPROVAL:
            return None
        parts = [block.text[: characters + 1] for block in self.asked.detail]
        if not any(block.style == "command" for block in self.asked.detail):
            parts.insert(0, self.asked.tool)
        text = visible("\n".join(filter(None, [*parts, self.asked.warning])))
        return text if len(text) <= characters and text.count("\n") < lines else None

    @property
    def title(self) -> str:
        return f"[{WANTS[self.entry.kind][0]}] {headline(self.entry)}"

    @property
    def is_blocking(self) -> bool:
        return self.entry.kind in (Kind.APPROVAL, Kind.QUESTION)
