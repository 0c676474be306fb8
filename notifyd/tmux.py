"""Asking and telling a tmux server."""

import os
import re
import subprocess
from dataclasses import dataclass

from notifyd.errors import Problem, Unknown

TIMEOUT_SECS = 5
STYLE = re.compile(r"\x1b\[([\d;:]*)m")
COLOUR = re.compile(r"\b[345]8;(5;\d+|2;\d+;\d+;\d+)")


@dataclass(frozen=True)
class Pane:
    id: str
    pid: int
    name: str
    path: str
    tty: str = ""


def own_socket() -> str:
    """The socket of the server that this process runs in, if any."""
    return os.environ.get("TMUX", "").rsplit(",", 2)[0]


def is_in_popup() -> bool:
    """A popup is in a server, but is no pane of it."""
    return bool(own_socket()) and "TMUX_PANE" not in os.environ


@dataclass(frozen=True)
class Tmux:
    socket: str = ""  # empty for the default server

    def argv(self, *words: str) -> list[str]:
        return ["tmux", *(("-S", self.socket) if self.socket else ()), *words]

    def run(self, *words: str, stdin: bytes = b"") -> str:
        argv = ["tmux", "-u", *self.argv(*words)[1:]]  # outside a UTF-8 locale it would mangle paths
        try:
            result = subprocess.run(argv, input=stdin, capture_output=True, timeout=TIMEOUT_SECS)
        except FileNotFoundError:
            raise Problem("tmux is not installed. Run your agents in tmux to jump to them.") from None
        except subprocess.TimeoutExpired:
            raise Unknown("tmux does not answer, so it is unknown what it did.") from None
        if result.returncode:
            raise Problem(f"tmux: {os.fsdecode(result.stderr).strip()}")
        return os.fsdecode(result.stdout)

    def panes(self) -> list[Pane]:
        """None if the server is not running."""
        end = os.urandom(8).hex()  # a path may hold any separator that we could choose
        try:
            listing = self.run(
                "list-panes", "-a", "-F", f"#D #{{pane_pid}} #{{pane_tty}} #S:#I.#P{end}#{{pane_current_path}}{end}"
            )
        except Problem:
            return []
        panes = {}
        for line in listing.split(f"{end}\n")[:-1]:
            head, path = line.split(end)
            pane_id, pid, tty, name = head.split(" ", 3)
            panes[pane_id] = Pane(pane_id, int(pid), name, path, tty)  # grouped sessions list a pane twice
        return list(panes.values())

    def latest_client(self) -> str | None:
        clients = [
            line.split(" ", 1)
            for line in self.run("list-clients", "-F", "#{client_activity} #{client_name}").splitlines()
        ]
        return max(clients, key=lambda client: int(client[0]))[1] if clients else None

    def typed_lines(self, pane: str) -> list[str]:
        """The pane's screen without faint words, which are placeholders."""
        kept, faint = [], False
        for number, piece in enumerate(STYLE.split(self.run("capture-pane", "-p", "-e", "-t", pane))):
            if number % 2 == 0:
                kept.append(re.sub("[^\n─❯]", "", piece) if faint else piece)
                continue
            for code in COLOUR.sub("39", piece).split(";"):
                faint = code == "2" or (faint and code not in ("", "0", "22"))
        return "".join(kept).split("\n")

    def paste(self, pane: str, text: str) -> None:
        buffer = f"notifyd-{os.urandom(4).hex()}"
        paste = ("paste-buffer", "-p", "-r", "-d", "-b", buffer, "-t", pane)
        self.run("load-buffer", "-b", buffer, "-", ";", *paste, stdin=text.encode())
