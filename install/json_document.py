"""Editing a user's JSON file in place, so that every byte that is not ours stays, and removing undoes adding."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from install.edits import Edits, WiringError, read_text

Key = str | int
BOM = "\ufeff"
NEW_FILE = "{\n}\n"

_SPACE = re.compile(r"[ \t\r\n]*")
_decode_at = json.JSONDecoder().raw_decode


@dataclass
class _Member:
    key: Key
    start: int
    value_start: int
    end: int


class JsonDocument:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = read_text(path)
        self._bom = BOM if self.original.startswith(BOM) else ""
        self._text = self.original.removeprefix(BOM)
        if not self._text.strip():
            self._text = NEW_FILE
        self._unedited = self._text
        try:
            is_object = isinstance(json.loads(self._text), dict)
        except json.JSONDecodeError as error:
            raise WiringError(f"{path}, {_explain(error)}. Correct it and try again; it was not changed.") from None
        except RecursionError:
            is_object = False
        if not is_object:
            raise WiringError(f"{path} does not hold a JSON object. Correct it and try again; it was not changed.")

    def get(self, *keys: Key) -> Any:
        """The value, or None if it is not there."""
        value = json.loads(self._text)
        for key in keys:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value

    def expect(self, kind: type, *keys: Key) -> None:
        if not isinstance(self.get(*keys), kind | None):
            name, wanted = ".".join(map(str, keys)), "a list" if kind is list else "an object"
            raise WiringError(f"{self.path}: `{name}` is not {wanted}. Correct it and try again; it was not changed.")

    def set(self, keys: tuple[Key, ...], value: Any) -> None:
        """Replace a value, or add it after its siblings, making the objects that lead to it."""
        *parents, key = keys
        if self.get(*keys) == value:
            return
        if parents and self.get(*parents) is None:
            self.set(tuple(parents), [value] if isinstance(key, int) else {key: value})
            return
        opener, members = self._container(parents)
        line_start = self._line_start(len(keys))
        written = json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", line_start)
        if member := _named(members, key):
            self._splice(member.value_start, member.end, written)
        else:
            at = members[-1].end if members else opener + 1
            label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
            self._splice(at, at, f"{',' if members else ''}{line_start}{label}{written}")

    def remove(self, keys: tuple[Key, ...]) -> None:
        """Remove a value, and the containers that were made only to hold it."""
        *parents, key = keys
        opener, members = self._container(parents)
        if not (member := _named(members, key)):
            return
        index = members.index(member)
        if index:
            self._splice(members[index - 1].end, member.end, "")
        elif len(members) > 1:
            self._splice(member.start, members[1].start, "")
        else:
            self._splice(opener + 1, member.end, "")
            # One that was `{}` or `[]` before we came has no line break before its end.
            if parents and self._text[opener + 1].isspace():
                self.remove(tuple(parents))

    def save(self, edits: Edits) -> None:
        if self._text == self._unedited and read_text(self.path) == self.original:
            return
        if self._text == NEW_FILE and not self.path.is_symlink():
            edits.remove(self.path)
        else:
            edits.write(self.path, self._bom + self._text)

    @property
    def _indent(self) -> str:
        found = re.search(r'\n([ \t]+)"', self._text)
        return found[1] if found else "  "

    def _line_start(self, depth: int) -> str:
        return ("\r\n" if "\r\n" in self._text else "\n") + self._indent * depth

    def _splice(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]

    def _skip(self, position: int) -> int:
        space = _SPACE.match(self._text, position)
        return space.end() if space else position

    def _container(self, keys: list[Key]) -> tuple[int, list[_Member]]:
        opener = self._skip(0)
        for key in keys:
            if not (member := _named(self._members(opener), key)):
                return opener, []
            opener = member.value_start
        return opener, self._members(opener)

    def _members(self, opener: int) -> list[_Member]:
        members: list[_Member] = []
        start = self._skip(opener + 1)
        while self._text[opener] in "{[" and self._text[start] not in "}]":
            key: Key = len(members)
            value_start = start
            if self._text[opener] == "{":
                key, after_key = _decode_at(self._text, start)
                value_start = self._skip(self._skip(after_key) + 1)
            end = _decode_at(self._text, value_start)[1]
            members.append(_Member(key, start, value_start, end))
            start = self._skip(end)
            if self._text[start] == ",":
                start = self._skip(start + 1)
        return members


def _named(members: list[_Member], key: Key) -> _Member | None:
    """Of repeated keys, the last counts."""
    return next((member for member in reversed(members) if member.key == key), None)


def _explain(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and rest.startswith(("}", "]")):
        return f"line {before.count(chr(10)) + 1}: trailing comma before the `{rest[0]}` on line {error.lineno}"
    if rest.startswith(("//", "/*", "#")):
        return f"line {error.lineno}: JSON allows no comments"
    return f"line {error.lineno}: {error.msg}"
