"""What a channel is given to say."""

from msgspec import Struct

from hooks.events import Kind
from notifyd.store.entries import Entry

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

    @property
    def title(self) -> str:
        return f"[{WANTS[self.entry.kind][0]}] {headline(self.entry)}"

    @property
    def is_blocking(self) -> bool:
        return self.entry.kind in (Kind.APPROVAL, Kind.QUESTION)
