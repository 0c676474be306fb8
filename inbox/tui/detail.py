"""A row's content as lines to read: a command as a command, an edit as a diff."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from hooks.events import Block
from inbox.tui.widgets import Line
from notifyd.clock import local_time
from notifyd.store.entries import MAX_STORED, Content, Entry
from notifyd.store.requests import Record
from notifyd.text import one_line, visible
from notifyd.views.request import RequestView, outcome_sentence

MAX_LINE = 2000  # urwid lays out a whole line to show any of it.


def _pieces(text: str) -> Iterator[tuple[bool, str]]:
    """Each line, or piece of a very long one, and whether it starts a line."""
    for line in visible(text).split("\n"):
        for start in range(0, len(line) or 1, MAX_LINE):
            yield not start, line[start : start + MAX_LINE]


def _diff_style(line: str) -> str:
    if line.startswith(("+++", "--- ", "*** ", "diff ", "@@")):
        return "strong"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def block_lines(block: Block) -> Iterator[Line]:
    style = ""
    for number, (starts_line, piece) in enumerate(_pieces(block.text)):
        if block.style == "command":
            yield [("key", "$ " if number == 0 else "> " if starts_line else ""), ("strong", piece)]
        else:
            style = _diff_style(piece) if block.style == "diff" and starts_line else style
            yield [(style, piece)]


def facts(*parts: str) -> Line:
    return [("dim", " · ".join(map(one_line, filter(None, parts))))]


def _origin(entry: Entry) -> Line:
    return facts(entry.raw_event, datetime.fromtimestamp(entry.ts / 1000).strftime("%Y-%m-%d %H:%M:%S"), entry.cwd)


def held_lines(asked: RequestView) -> list[Line]:
    lines: list[Line] = [[("amber", asked.warning)]] if asked.warning else []
    if not (asked.choices.questions or asked.choices.is_plan or any(each.style != "text" for each in asked.detail)):
        lines.append([("strong", one_line(asked.tool))])
    return [*lines, *(line for block in asked.detail for line in block_lines(block)), [], _origin(asked.record.entry)]


def detail_lines(entry: Entry, content: Content, record: Record | None) -> list[Line]:
    lines: list[Line] = []
    for block in content.detail or (Block("text", entry.summary),):
        lines += block_lines(block)
    if content.cut:
        lines.append([("amber", f"[cut: at most {MAX_STORED >> 10} KiB of an event is stored]")])
    lines.append([])
    if record:
        lines.append([("key", one_line(outcome_sentence(record) or "Not held: its terminal asks."))])
    return [*lines, _origin(entry)]


def delivery_lines(deliveries: list[dict[str, Any]]) -> list[Line]:
    return [
        [
            ("dim", f"{each['channel']:<7} "),
            ("red" if each["outcome"] == "failed" else "dim", each["outcome"]),
            ("dim", one_line(f"{' at ' + local_time(each['ts']) if each['ts'] else ''}: {each['reason']}")),
        ]
        for each in deliveries
    ]


def raw_lines(message: dict[str, Any] | None, content: Content) -> list[Line]:
    try:
        text = json.dumps(message or json.loads(content.payload), indent=2, ensure_ascii=False)
    except ValueError:
        text = f"{content.payload}\n[cut]"
    return list(block_lines(Block("text", text)))
