"""Gemini CLI: entries appended to settings.json."""

import os
from pathlib import Path
from typing import Any

from hooks.adapter import Registration
from hooks.agents.gemini import Gemini
from install.hook_groups import HookGroups
from install.json_document import JsonDocument
from install.mcp import McpEntry


class GeminiWiring(HookGroups):
    adapter = Gemini()
    folder_variable = "GEMINI_CLI_HOME"
    file_name = "settings.json"

    def find_folder(self) -> Path:
        return Path(os.environ.get(self.folder_variable) or Path.home(), ".gemini")

    def hook_group(self, registration: Registration) -> dict[str, Any]:
        group = super().hook_group(registration)
        # Without a name, its status line shows the whole command.
        group["hooks"][0] |= {"name": "notifyd", "timeout": registration.timeout_secs * 1000}
        return group

    def obstacle_and_fix(self) -> tuple[str, str] | None:
        if JsonDocument(self._path).get("hooksConfig", "enabled") is False:
            return f"Hooks are switched off under `hooksConfig` in {self._path}.", "Remove that setting."
        return None

    def mcp_entry(self) -> McpEntry:
        return McpEntry(self._path, self.home)
