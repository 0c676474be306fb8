"""Following a file of the agent's for changes that fire no hook. Any version may change or drop these files."""

import os
import stat
from collections.abc import Iterator
from datetime import datetime

from hooks.envelope import Unreadable, parse_json
from hooks.events import Event
from hooks.payload import Payload, as_object, text

MAX_READ = 1 << 20


def read_end(path: str, offset: int = 0) -> tuple[bytes, int]:
    """Returns at most the last MiB past `offset`, and where that starts."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # A FIFO must not block the daemon.
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(f"{path} is not a file")
        start = max(offset if offset <= status.st_size else 0, status.st_size - MAX_READ)
        file.seek(start)
        return file.read(MAX_READ), start


def records(data: bytes) -> Iterator[Payload]:
    for line in data.splitlines():
        try:
            yield as_object(parse_json(line))
        except Unreadable:
            continue


def record_time(record: Payload, otherwise: int) -> int:
    try:
        return round(datetime.fromisoformat(text(record, "timestamp")).timestamp() * 1000)
    except ValueError:
        return otherwise


class Hints:
    def __init__(self, path: str) -> None:
        self.path = path
        self._version: tuple[int, int, int] | None = None

    @property
    def is_asking(self) -> bool:
        """Whether the file confirms that the terminal shows a prompt."""
        return False

    def poll(self) -> list[Event]:
        """The events that the file has gained."""
        try:
            status = os.stat(self.path)
            version = (status.st_ino, status.st_size, status.st_mtime_ns)
            if version == self._version:
                return []
            self._version = version
            return list(self.read(status.st_mtime_ns // 1_000_000))
        except (OSError, ValueError):
            return []

    def read(self, changed_at: int) -> Iterator[Event]:
        raise NotImplementedError


class Transcript(Hints):
    """A file that grows by one JSON record a line."""

    _offset = 0

    def read(self, changed_at: int) -> Iterator[Event]:
        data, start = read_end(self.path, self._offset)
        whole = data[: data.rfind(b"\n") + 1]
        self._offset = start + len(whole)
        for record in records(whole):
            yield from self.interpret(record, record_time(record, changed_at))

    def interpret(self, record: Payload, ts: int) -> Iterator[Event]:
        raise NotImplementedError
