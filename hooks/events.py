"""What happened in a session, in terms that name no agent."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct


class Kind(StrEnum):
    START = "start"
    PROMPT = "prompt"  # typed by a human
    WORKING = "working"  # any other sign that the turn goes on
    INTENT = "intent"  # a call that the agent may or may not ask about
    TOOL_DONE = "tool_done"
    BATCH_DONE = "batch_done"  # these calls are over, whether or not they ran
    APPROVAL = "approval"
    QUESTION = "question"
    NOTICE = "notice"  # the agent wants attention, and does not say for what call
    ANSWERED = "answered"  # the terminal no longer shows a prompt
    PAUSED = "paused"  # the main agent stopped, but subagents are at work
    DONE = "done"
    ERROR = "error"
    IDLE = "idle"  # the agent's reminder that it waits for a prompt
    INTERRUPT = "interrupt"
    SUBAGENT_DONE = "subagent_done"
    END = "end"
    SEEN = "seen"  # the user jumped to the session
    ALLOWED = "allowed"  # through notifyd, as are the next two
    DENIED = "denied"
    RELEASED = "released"  # the request's hook no longer waits


class Hold(StrEnum):
    """How a request whose hook waits stands to the terminal."""

    NO = ""
    SHOWN = "shown"  # it asks too
    HIDDEN = "hidden"  # it asks once the hook is released
    SOLE = "sole"  # it may never ask


REQUESTS = frozenset({Kind.APPROVAL, Kind.QUESTION, Kind.NOTICE})
EVERY_OWNER = "*"


class Block(Struct, frozen=True):
    """One part of what a person reads before acting."""

    style: Literal["text", "command", "diff"]
    text: str


class Event(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    ts: int = 0
    uid: str = ""
    summary: str = ""
    owner: str = ""  # the subagent's id; empty for the main agent
    calls: tuple[str, ...] = ()  # fingerprints of the call asked about, or of those that finished
    echo: bool = False  # may only repeat what another event has reported
    early: bool = False  # the request for the same call may still follow
    may_pass: bool = False  # the agent may settle it with no human
    refused: bool = False  # an interrupt that is the terminal's No
    hold: Hold = Hold.NO
    target: str = ""  # the uid of the request that is decided or released
    detail: tuple[Block, ...] = ()
    tool: str = ""
    tool_input: Any = None


class Place(Struct, frozen=True, omit_defaults=True):
    """Where an agent lives."""

    cwd: str = ""
    project: str = ""
    pid: int = 0
    shared: bool = False  # the process hosts many sessions
    headless: bool = False
    tmux_socket: str = ""
    tmux_pane: str = ""
    hint_file: str = ""  # a transcript or status file that shows what hooks miss
    far_id: int = 0  # the session's number on the linked machine that owns it
    started: str = ""  # This tells the process from a later one with the same pid.
