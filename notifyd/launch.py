"""Where each command starts. PYTHONPATH is set for the user's project, whose `install.py` must not pass for ours."""

import os
import sys


def _start(module: str, function: str) -> None:
    ours = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    if variable := os.environ.get("PYTHONPATH"):
        foreign = {os.path.realpath(folder) for folder in variable.split(os.pathsep)} - {ours}
        sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) not in foreign]
    getattr(__import__(module, fromlist=[function]), function)()


def notifyd() -> None:
    _start("notifyd.cli.main", "main")


def fleet() -> None:
    _start("inbox.status_bar", "main")


def inbox() -> None:
    _start("inbox.cli.main", "inbox")


def notify() -> None:
    _start("notifyd.cli.notify", "main")


def notify_mcp() -> None:
    _start("notifyd.mcp_server", "main")
