"""The channels that reach a phone."""

from collections.abc import Awaitable, Callable
from typing import Any

from notifyd.alerts.alert import Channel
from notifyd.alerts.apprise import Apprise
from notifyd.alerts.ntfy import Ntfy
from notifyd.alerts.push import Push
from notifyd.config import Config
from notifyd.home import Home
from notifyd.store.database import Database


def phones(
    home: Home, db: Database, config: Callable[[], Config], act: Callable[[dict[str, Any]], Awaitable[Any]]
) -> list[Channel]:
    return [Push(home, db), Ntfy(home, config, act), Apprise(config)]
