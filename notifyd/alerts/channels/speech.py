"""What is said aloud."""

import re
from collections.abc import Sequence
from typing import Any

from hooks.events import Kind
from notifyd.store.entries import Entry
from notifyd.text import HIDDEN
from notifyd.views.labels import PHRASES

MAX_SPOKEN = 300
MAX_GIST = 110
MAX_NAMED = 4
URL = re.compile(r"\b(?:https?://|www\.)\S+")
CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
LINK = re.compile(r"!?\[([^\]\n]*)\]\([^)\n]*\)")
MARKUP = re.compile(r"^\s*(?:#+|>|[-*+]|\d+\.)\s+|\*+|~~|`|(?<!\w)_+|_+(?!\w)|\|", re.MULTILINE)


def _clipped(text: str, size: int) -> str:
    text = " ".join(HIDDEN.sub(" ", text).split())
    return text if len(text) <= size else text[:size].rpartition(" ")[0] or text[:size]


def for_message(record: dict[str, Any]) -> str:
    number = record.get("agentNumber")
    parts = {
        "agent": (
            record["type"],
            record.get("project"),
            record.get("agentRole"),
            number is not None and f"Agent {number or 'Zero'}",
        ),
        "app": (record["type"], record.get("app"), record.get("project"), record.get("detail")),
        "operator": ("Operator", record.get("to") and f"To {record['to']}"),
    }[record["source"]]
    lead = (_clipped(part, MAX_GIST) for part in parts if part)
    return ". ".join([*lead, _clipped(URL.sub("a link", record["message"]), MAX_SPOKEN)])


def gist(text: str) -> str:
    """The first sentence of an agent's Markdown, as plain words."""
    plain = MARKUP.sub("", URL.sub("", LINK.sub(r"\1", CODE.sub("", text))))
    sentences = (each for each in re.split(r"(?<=[.!?])\s+|\n", plain) if re.search(r"\w", each))
    return _clipped(next(sentences, ""), MAX_GIST)


def for_event(entry: Entry) -> str:
    lead = f"{entry.agent.capitalize()} {PHRASES[entry.kind]}" + (f" in {entry.project}" if entry.project else "")
    said = "" if entry.kind in (Kind.APPROVAL, Kind.ERROR) else gist(entry.summary)  # Those are commands and JSON.
    return _clipped(f"{lead}: {said}" if said else f"{lead}.", MAX_SPOKEN)


def for_finishers(finished: Sequence[Entry]) -> str:
    projects = list(dict.fromkeys(entry.project or entry.agent for entry in finished))
    rest = " and more" if len(projects) > MAX_NAMED else ""
    return _clipped(f"{len(finished)} sessions finished: {', '.join(projects[:MAX_NAMED])}{rest}.", MAX_SPOKEN)
