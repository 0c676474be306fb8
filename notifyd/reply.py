"""Giving an idle agent its next prompt. The text must reach the agent's prompt, and nothing else."""

import os
import re
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from hooks.adapter import Adapter
from hooks.registry import adapter_for
from notifyd import jump, processes
from notifyd.deadlines import FINISHING_SECS, Deadline
from notifyd.errors import BadRequest, Problem, Unknown
from notifyd.jump import Destination
from notifyd.sessions import State
from notifyd.store.timelines import Timeline

AT_PROMPT = (State.STARTING, State.DONE, State.IDLE, State.ERROR)
COMMAND = re.compile(r"\s*([!/#&?@$:]|(exit|quit)\s*\Z)", re.IGNORECASE)
KEYS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
QUEUE_SECS = FINISHING_SECS["reply"]
ECHO_SECS = 3.0


def obstacle(timeline: Timeline) -> str | None:
    """What the session's own state says against a reply."""
    adapter, state, name = adapter_for(timeline.agent), timeline.state, timeline.agent.capitalize()
    if not adapter.replies_by or timeline.place.headless:
        return f"{name} takes no replies from notifyd{' in a headless run' * timeline.place.headless}."
    if state.requests or state.phase not in AT_PROMPT:
        return f"The session is {'waiting for an answer' if state.requests else state.phase}, not at its prompt."
    if adapter.replies_by == "queue" and state.phase is not State.DONE:
        # The text would lie in its queue, and run after whatever the user types next.
        return f"{name} pauses its queue after a turn that did not finish. Reply in its terminal."
    return None


def send(timeline: Timeline, text: str, deadline: Deadline | None = None) -> None:
    text, adapter = text.replace("\r\n", "\n").strip(), adapter_for(timeline.agent)
    if not text or KEYS.search(text):
        raise BadRequest("A reply must be some text, with no control characters.")
    if command := COMMAND.match(text):
        raise Problem(f"The agent would take {command[1]!r} as one of its commands. Start the reply with another word.")
    if why := obstacle(timeline) or (timeline.host and "The session is on another machine."):
        raise Problem(f"{why} Nothing was sent.")
    # A shared server keeps a session for a while after its terminal has quit.
    if timeline.place.shared and not processes.terminals_in(timeline.place.cwd, adapter.runs_as):
        raise Problem("No terminal shows that session any more, so its turn would run unseen. Nothing was sent.")
    place, deadline = timeline.place, deadline or Deadline.after(QUEUE_SECS)
    agent = processes.find_agent(place.pid, timeline.ts, place.started) if place.pid else None
    if queue := adapter.queue_command(timeline.session_id, place, text):
        deadline.check()
        _queue(adapter, agent, *queue)
    elif agent and (destination := jump.recorded_pane(timeline)):
        _type(adapter, agent, destination, text, deadline)
    else:
        raise Problem("The agent is in no tmux pane that notifyd knows. Run it in tmux to reply from here.")


def _queue(adapter: Adapter, agent: psutil.Process | None, arguments: list[str], env: dict[str, str]) -> None:
    program = adapter.name
    with suppress(psutil.Error):
        if agent and adapter.runs_as((agent.exe(),)) and os.path.exists(agent.exe()):
            program = agent.exe()  # the daemon's PATH need not be the agent's
    try:
        result = subprocess.run(
            [program, *arguments],
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=QUEUE_SECS,
        )
    except subprocess.TimeoutExpired:
        raise Unknown(f"`{adapter.name} {arguments[0]}` hung, so it is unknown whether it took the reply.") from None
    except OSError as error:
        raise Problem(f"`{adapter.name} {arguments[0]}` failed: {error}. Reply in its terminal.") from None
    if result.returncode:
        raise Problem(f"`{adapter.name} {arguments[0]}` failed: {result.stderr.strip()[-300:]}")


def _type(adapter: Adapter, agent: psutil.Process, destination: Destination, text: str, deadline: Deadline) -> None:
    tmux, pane = destination.tmux, destination.pane.id

    def draft() -> str | None:
        return adapter.draft(tmux.typed_lines(pane)) if _gets_the_keys(agent, destination) else None

    if (present := draft()) != "":
        why = "holds a half-typed draft" if present else "does not show the agent's prompt"
        raise Problem(f"Pane {destination.pane.name} {why}. Nothing was sent; `fleet jump` goes there.")
    deadline.check()
    # The space closes any completion menu, and keeps a last backslash from escaping the Enter.
    tmux.paste(pane, f"{text} ")
    if _within(ECHO_SECS, lambda: bool(draft())):
        for _ in range(3):  # an Enter that comes too soon after a paste is dropped
            if not draft():
                return
            if deadline.seconds_left + QUEUE_SECS <= 0:  # The sender has stopped waiting.
                break
            tmux.run("send-keys", "-t", pane, "Enter")
            if _within(ECHO_SECS / 3, lambda: not draft()):
                return
    raise Unknown(
        f"The text was typed in pane {destination.pane.name}, but not seen to be taken. `fleet jump` goes there."
    )


def _gets_the_keys(agent: psutil.Process, destination: Destination) -> bool:
    """A suspended agent leaves its prompt on the screen, with a shell in front of it."""
    shown = "#{pane_in_mode}#{pane_input_off}#{pane_synchronized} #{pane_tty}"
    modes, tty = destination.tmux.run("display", "-p", "-t", destination.pane.id, shown).split()
    with suppress(psutil.Error):
        if "1" not in modes and processes.tty(agent) == tty and agent.status() != psutil.STATUS_STOPPED:
            return processes.is_in_foreground(agent)
    return False


def _within(seconds: float, check: Callable[[], bool]) -> bool:
    give_up = time.monotonic() + seconds
    while not (met := check()) and time.monotonic() < give_up:
        time.sleep(0.05)
    return met
