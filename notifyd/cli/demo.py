"""A look at the product with no agent at hand."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from install import script
from install.edits import Edits
from notifyd import client, control
from notifyd.home import Home

EDIT = {
    "file_path": "/home/dev/storefront/src/cart.py",
    "old_string": "def total(items):\n    return sum(item.price for item in items)",
    "new_string": "def total(items):\n    return sum(item.price * item.quantity for item in items)",
}
QUESTION = {
    "question": "Which store should hold the sessions?",
    "header": "Store",
    "options": [
        {"label": "Redis", "description": "Fast; one more service to run"},
        {"label": "Postgres", "description": "Already deployed"},
    ],
}
MIGRATE = {"command": "alembic upgrade head && make test", "description": "Apply the new migration"}
REPLY = "Rewrote the install page and fixed 14 broken links. Shall I open a PR?"

# Agent, project, the user's prompt, and the event that follows it.
SESSIONS: tuple[tuple[str, str, str, str, dict[str, Any]], ...] = (
    ("claude", "docs", "Tidy the install page", "Stop", {"last_assistant_message": REPLY}),
    ("claude", "search", "Reindex", "StopFailure", {"last_assistant_message": "API Error: rate limit reached (429)"}),
    ("copilot", "mobile", "Port the settings screen to SwiftUI", "postToolUse", {"toolName": "view"}),
    (
        *("claude", "auth", "Move sessions out of memory", "PermissionRequest"),
        {"tool_name": "AskUserQuestion", "tool_input": {"questions": [QUESTION]}},
    ),
    ("claude", "storefront", "Fix the cart total", "PermissionRequest", {"tool_name": "Edit", "tool_input": EDIT}),
    ("codex", "billing", "Add invoices", "PermissionRequest", {"tool_name": "Bash", "tool_input": MIGRATE}),
)


def _play(home: Home, hooks: ExitStack) -> None:
    # The demo may itself be run by an agent, whose process and pane these sessions must not claim.
    env = {"CLAUDE_PID": str(os.getpid()), "CLAUDE_CODE_SESSION_ATTENDED": "1", "NOTIFYD_NO_SPAWN": "1"}
    for agent, project, prompt, event, fields in SESSIONS:
        common = {"session_id": f"demo-{project}", "cwd": f"/home/dev/{project}"}
        for name, payload in (("UserPromptSubmit", {"prompt": prompt}), (event, fields)):
            argv = [str(script.script_path(home.path)), agent, name]
            hook = hooks.enter_context(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env))
            hooks.callback(hook.terminate)
            assert hook.stdin
            with hook.stdin:
                hook.stdin.write(json.dumps(common | payload).encode())
            if name != "PermissionRequest":  # those wait for the user
                hook.wait()


@click.command()
def demo() -> None:
    """Play a few sample sessions through the real hook and daemon, in a throwaway home, and open `fleet` on them."""
    with tempfile.TemporaryDirectory(prefix="notifyd-demo-") as folder:
        home = Home(Path(folder))
        home.config.write_text("[alerts]\nbanners = false\n[audio]\nenabled = false\n")
        script.write_script(home.path, Edits())
        try:
            client.start(home)
            with ExitStack() as hooks:
                _play(home, hooks)
                subprocess.run([sys.executable, "-I", "-m", "inbox"], env=os.environ | {"NOTIFYD_HOME": folder})
        finally:
            control.end(control.daemons(home))
