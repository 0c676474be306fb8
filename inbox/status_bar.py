"""`fleet bar`. A status line runs it every few seconds, so it comes before click and the other commands load."""

import gc
import sys
from typing import Any

import msgspec

from notifyd.clock import now_ms
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.overview import standings
from notifyd.store import database
from notifyd.text import one_line

CLASSES = {"!": "blocked", "?": "waiting", "✓": "done"}
MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})  # waybar reads a tooltip as Pango


def read(home: Home) -> dict[str, Any]:
    with database.reading(home.database) as db:
        marked = [each for each in standings(db, now_ms()) if each.status.marker]
    markers = [each.status.marker for each in marked]
    lines = (f"[{each.status.marker}] {each.timeline.place.project}: {each.status.summary[:60]}" for each in marked)
    return {
        "text": " ".join(f"[{marker}]{markers.count(marker)}" for marker in CLASSES if marker in markers),
        "tooltip": "\n".join(map(one_line, lines)).translate(MARKUP),
        "class": next((name for marker, name in CLASSES.items() if marker in markers), "quiet"),
        **{name: markers.count(marker) for marker, name in CLASSES.items()},
    }


def show(row: dict[str, Any], output_format: str) -> None:
    if line := msgspec.json.encode(row) if output_format == "json" else row["text"].encode():
        sys.stdout.buffer.write(line + b"\n")


def main() -> None:
    """The `fleet` command."""
    try:
        if sys.argv[1:] in (["bar"], ["bar", "--format", "json"]):
            gc.freeze()  # or the collector walks every import again at exit
            return show(read(Home.from_environment()), sys.argv[-1])
    except (Problem, OSError):
        pass  # the full command reports it
    from inbox.cli.main import fleet

    fleet()
    return None
