"""A host of the TUI's screens that was written for the first release, with the members that it has gained since."""

from collections.abc import Callable
from typing import Any


class ReleasedHost:
    def __init__(self, host: Any) -> None:
        self._host = host

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, {"sessions": "standings", "steadiness": "aim"}.get(name, name))

    def say_now(self, message: str) -> None:
        self._host.say(message)

    def in_background(self, meanwhile: str, work: Callable[[], str]) -> None:
        """Such a host lends no event loop, so the key waits for the work, as it did then."""
        self._host.say(work(), "green")

    def go_on_from(self, request: str) -> None:
        """The cursor stays where it is, as it did then."""
