"""Copilot CLI's extension: a loader in its extensions folder, and the setting that makes Copilot run it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from install import plugins
from install.edits import Edits, WiringError, read_text
from install.json_document import JsonDocument
from install.wiring import Extension

FLAG = ("enabledFeatureFlags", "EXTENSIONS")
FLAG_NAME = ".".join(FLAG)
FLAG_IS_ON = re.compile(r'^(?!\s*//).*"EXTENSIONS"\s*:\s*true', re.MULTILINE)

LOADER = """\
// Written by `notifyd install --copilot --extension`. The code is in notifyd's home, where upgrades replace it.
import {{ joinSession }} from "@github/copilot-sdk/extension";

try {{
  const {{ start }} = await import({code});
  await start(joinSession, {home});
}} catch {{
  // The home is gone, or the user did not consent. Copilot works as usual without the extension.
  process.exit(0);
}}
"""


class CopilotExtension(Extension):
    def __init__(self, home: Path, copilot_folder: Path) -> None:
        self._home = home
        self._settings = copilot_folder / "settings.json"
        self._folder = copilot_folder / "extensions" / "notifyd"
        self._loader = self._folder / "extension.mjs"
        # This file exists only if we turned the flag on. It is not in the home, which may be deleted first.
        self._flag_before = self._folder / "flag-before.json"

    def is_installed(self) -> bool:
        return self._loader.is_file()

    def install(self, edits: Edits) -> str:
        self._check_home()
        if not self._is_flag_on():
            self._turn_flag_on(edits)
        self._write(edits)
        return (
            f"The extension needs `{FLAG_NAME}`, which is on in {self._settings}. "
            'Copilot will ask in each folder whether to give "user:notifyd" elevated permissions. Answer yes.'
        )

    def refresh(self, edits: Edits) -> str | None:
        self._check_home()
        self._write(edits)
        if self._is_flag_on():
            return None
        return f"The extension needs `{FLAG_NAME}`, which is off. `notifyd install --copilot --extension` turns it on."

    def uninstall(self, edits: Edits) -> None:
        if not self._folder.exists():
            return
        edits.remove(self._loader)  # It goes first, so that settings that cannot be read do not keep it running.
        if self._flag_before.exists():
            self._restore_flag(edits)
        edits.remove(self._folder)
        if not edits.dry_run:
            with suppress(OSError):  # The folder stays if it holds anything else.
                self._folder.parent.rmdir()

    def _check_home(self) -> None:
        try:
            os.fsencode(self._home).decode()
        except UnicodeDecodeError:
            raise WiringError("The extension cannot load from a home whose path is not UTF-8. Move the home.") from None

    def _write(self, edits: Edits) -> None:
        plugins.write(self._home, edits)
        code = (plugins.folder(self._home) / "copilot.mjs").as_uri()
        edits.write(self._loader, LOADER.format(code=json.dumps(code), home=json.dumps(str(self._home))))

    def _is_flag_on(self) -> bool:
        try:
            return JsonDocument(self._settings).get(*FLAG) is True
        except WiringError:  # Settings with comments cannot be edited here, but the user can set the flag in them.
            return bool(FLAG_IS_ON.search(read_text(self._settings)))

    def _turn_flag_on(self, edits: Edits) -> None:
        try:
            settings = JsonDocument(self._settings)
        except WiringError as error:
            raise WiringError(f"{error} Or set `{FLAG_NAME}` to true there yourself first.") from None
        settings.expect(dict, FLAG[0])
        edits.write(self._flag_before, json.dumps({"value": settings.get(*FLAG)}) + "\n")
        settings.set(FLAG, True)
        settings.save(edits)

    def _restore_flag(self, edits: Edits) -> None:
        if not self._is_flag_on():
            return
        settings, before = JsonDocument(self._settings), JsonDocument(self._flag_before).get("value")
        if before is None:
            settings.remove(FLAG)
        else:
            settings.set(FLAG, before)
        settings.save(edits)
