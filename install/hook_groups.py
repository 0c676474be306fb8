"""Entries of ours among the user's own, under `hooks` in a JSON file."""

from collections.abc import Iterator
from pathlib import Path

from hooks.payload import as_object
from install.edits import Edits
from install.json_document import JsonDocument
from install.script import is_hook_command
from install.wiring import Wiring

Position = tuple[str, int, int]  # A position is the event, the group's index and the handler's index.


class HookGroups(Wiring):
    file_name: str
    shift_warning: str | None = None  # This is said when removing our entries moves the user's.

    @property
    def _path(self) -> Path:
        return self.folder / self.file_name

    def _ours(self, document: JsonDocument) -> Iterator[Position]:
        for event, groups in as_object(document.get("hooks")).items():
            for group_index, group in enumerate(groups if isinstance(groups, list) else ()):
                handlers = as_object(group).get("hooks")
                for index, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                    if is_hook_command(as_object(handler).get("command"), self.name):
                        yield event, group_index, index

    def is_wired(self) -> bool:
        document = JsonDocument(self._path)
        commands = {document.get("hooks", event, i, "hooks", j, "command") for event, i, j in self._ours(document)}
        return commands.issuperset(map(self.command, self.adapter.registrations))

    def install(self, edits: Edits) -> None:
        document = JsonDocument(self._path)
        document.expect(dict, "hooks")
        for registration in self.adapter.registrations:
            event, group = registration.event, self.hook_group(registration)
            document.expect(list, "hooks", event)
            # Codex's trust goes by position, so an entry of ours stays where it is, and a new one goes last.
            if present := [position for position in self._ours(document) if position[0] == event]:
                _, group_index, index = present[0]
                document.set(("hooks", event, group_index, "hooks", index), group["hooks"][0])
                if registration.matcher and len(document.get("hooks", event, group_index, "hooks")) == 1:
                    document.set(("hooks", event, group_index, "matcher"), registration.matcher)
                for repeat in reversed(present[1:]):
                    _remove(document, repeat)
            else:
                document.set(("hooks", event, len(document.get("hooks", event) or ())), group)
        document.save(edits)

    def uninstall(self, edits: Edits) -> str | None:
        document = JsonDocument(self._path)
        shifted = False
        for event, group_index, index in reversed(list(self._ours(document))):
            shifted |= document.get("hooks", event, group_index + 1) is not None
            _remove(document, (event, group_index, index))
        document.save(edits)
        return self.shift_warning if shifted else None


def _remove(document: JsonDocument, position: Position) -> None:
    event, group_index, index = position
    group = ("hooks", event, group_index)
    document.remove(group if len(document.get(*group, "hooks")) == 1 else (*group, "hooks", index))
