"""config.toml: every setting, with its default."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from notifyd.errors import Problem

Count = Annotated[int, Meta(ge=1, le=10**9)]
Seconds = Annotated[float, Meta(ge=0, le=10**6)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Retention(Section, frozen=True):
    event_days: Annotated[float, Meta(gt=0, le=10**5)] = 7
    event_rows: Count = 10_000


class Alerts(Section, frozen=True):
    banners: bool = True
    debounce_secs: Seconds = 60


class Approvals(Section, frozen=True):
    managed_timeout_secs: Annotated[float, Meta(ge=1, le=630)] = 600  # the hook itself denies at 640


class Config(Section, frozen=True):
    retention: Retention = Retention()
    alerts: Alerts = Alerts()
    approvals: Approvals = Approvals()


def load_config(path: Path) -> Config:
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Config)
    except FileNotFoundError:
        return Config()
    except UnicodeDecodeError:
        raise Problem(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise Problem(f"{path}: {str(error).replace('`$.', '`')}. Correct the file; it is read on saving.") from None
