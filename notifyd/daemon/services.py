"""The daemon's parts, as an operation sees them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

import anyio
from msgspec import Meta, Struct

from notifyd.alerts.audio import Audio
from notifyd.clock import now_ms
from notifyd.daemon.broker import Broker
from notifyd.daemon.dispatch import Dispatcher
from notifyd.daemon.ledger import Ledger
from notifyd.daemon.pulse import Pulse
from notifyd.deadlines import ALLOWED_SECS, Deadline
from notifyd.home import Home
from notifyd.links.network import Network

Reply = dict[str, Any]
Id = Annotated[int, Meta(ge=0, lt=2**62)]
Words = Annotated[str, Meta(max_length=64 << 10)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]


@dataclass
class Services:
    home: Home
    ledger: Ledger
    broker: Broker
    alerts: Dispatcher
    audio: Audio
    network: Network
    reconfigure: Callable[[], Awaitable[None]]
    pulse: Pulse = field(default_factory=Pulse)
    started_at: int = field(default_factory=now_ms)
    typing: anyio.Lock = field(default_factory=anyio.Lock)
    last_control: Reply | None = None
    web_url: str | None = None
    pairing_codes: dict[str, int] = field(default_factory=dict)  # with the times at which they expire
    problems: dict[str, str] = field(default_factory=dict)  # by the part that has it


class Operation(Struct, tag_field="op", tag=str.lower):
    async def perform(self, services: Services) -> Reply:
        raise NotImplementedError


class Timed(Operation, kw_only=True):
    """It must not take effect after its sender has given it up."""

    deadline: Id | None = None  # This one is in milliseconds of the steady clock.
    not_after: Id | None = None  # This one is in milliseconds since 1970.

    def due(self, services: Services) -> Deadline:
        allowed = ALLOWED_SECS[str(self.__struct_config__.tag)] - services.pulse.waited_secs()
        return Deadline.given(self.deadline, self.not_after) or Deadline.after(allowed)
