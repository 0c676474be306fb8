"""Finding the tmux pane that a session lives in, and taking the user there."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import psutil

from hooks.registry import ADAPTERS, adapter_for
from notifyd import processes
from notifyd.errors import Problem
from notifyd.store.timelines import Timeline
from notifyd.tmux import Pane, Tmux, own_socket


@dataclass(frozen=True)
class Destination:
    tmux: Tmux
    pane: Pane

    @property
    def is_our_server(self) -> bool:
        return bool(own_socket()) and self.tmux.socket == own_socket()


def _agent(timeline: Timeline) -> psutil.Process | None:
    place = timeline.place
    return processes.find_agent(place.pid, timeline.ts, place.started) if place.pid else None


def _shows(pane: Pane, agent: psutil.Process) -> bool:
    """An agent with a terminal of its own is shown only by a program in the pane's foreground, such as `script`."""
    lineage = processes.lineage(agent.pid)
    if pane.pid not in {process.pid for process in lineage}:
        return False
    if processes.tty(agent) in (None, pane.tty):
        return True
    host = next((process for process in lineage if processes.tty(process) == pane.tty), None)
    is_agent = host and any(adapter.runs_as(processes.argv(host)) for adapter in ADAPTERS.values())
    return bool(host and not is_agent and processes.is_in_foreground(host))


def recorded_pane(timeline: Timeline) -> Destination | None:
    """The pane that the hook reported, if the agent still lives there."""
    place, tmux = timeline.place, Tmux(timeline.place.tmux_socket)
    if not (place.tmux_socket and place.tmux_pane):
        return None
    pane = next((pane for pane in tmux.panes() if pane.id == place.tmux_pane), None)
    if pane and place.pid and not ((agent := _agent(timeline)) and _shows(pane, agent)):
        return None
    return Destination(tmux, pane) if pane else None


def locate(timeline: Timeline, sessions: Sequence[Timeline] = ()) -> Destination:
    """`sessions` are all that live. Their panes are no candidates for this one."""
    place = timeline.place
    if timeline.host:
        raise Problem(f"That session is on {timeline.host}. `fleet jump` reaches it if that machine is linked.")
    if not shutil.which("tmux"):
        raise Problem(f"Jumping needs tmux, which is not installed. The agent works in {place.cwd}.")
    if destination := recorded_pane(timeline):
        return destination
    others = [each for each in sessions if each.id != timeline.id and not (each.host or each.place.shared)]
    for tmux in map(Tmux, dict.fromkeys(filter(None, (place.tmux_socket, own_socket()))) or ("",)):
        if place.pid and not place.shared:
            agent = _agent(timeline)
            panes = [pane for pane in tmux.panes() if agent and _shows(pane, agent)]
        else:
            panes = _by_folder([pane for pane in tmux.panes() if not _is_taken(tmux, pane, others)], timeline)
        if len(panes) > 1:
            names = ", ".join(pane.name for pane in panes)
            raise Problem(f"It is ambiguous: several panes are in {panes[0].path} ({names}). Pick one in tmux.")
        if panes:
            _check_that_it_is_the_only_terminal(panes[0], timeline, others)
            return Destination(tmux, panes[0])
    which = f"that {timeline.agent.capitalize()}, which works in {place.cwd or 'an unknown folder'}"
    raise Problem(f"No tmux pane shows {which}. Run agents in tmux to jump to them.")


def _is_taken(tmux: Tmux, pane: Pane, others: Sequence[Timeline]) -> bool:
    if tmux.socket == own_socket() and pane.id == os.environ.get("TMUX_PANE"):
        return True
    family = {process.pid for process in processes.family(pane.pid)}
    return any(
        place.pid in family if place.pid else place.tmux_pane == pane.id and tmux.socket in ("", place.tmux_socket)
        for place in (other.place for other in others)
    )


def _by_folder(panes: list[Pane], timeline: Timeline) -> list[Pane]:
    """The panes in the session's folder, or else in its nearest parent. Those that run the agent come first."""
    if not timeline.place.cwd:
        return []
    cwd = PurePath(os.path.realpath(timeline.place.cwd))
    inside = {pane: _agents_in(pane) for pane in panes if pane.path and cwd.is_relative_to(pane.path)}
    candidates = [pane for pane, agents in inside.items() if timeline.agent in agents]
    if not (candidates or timeline.place.shared):
        candidates = [pane for pane, agents in inside.items() if not agents]
    deepest = max((len(pane.path) for pane in candidates), default=0)
    return [pane for pane in candidates if len(pane.path) == deepest]


def _agents_in(pane: Pane) -> set[str]:
    """A shared server descends from the pane that started it, but has no terminal."""
    return {
        name
        for process in processes.family(pane.pid)
        for name, adapter in ADAPTERS.items()
        if adapter.runs_as(processes.argv(process)) and processes.tty(process)
    }


def _check_that_it_is_the_only_terminal(pane: Pane, timeline: Timeline, others: Sequence[Timeline]) -> None:
    """A shared server does not say which of its terminals shows a session."""
    if timeline.place.shared:
        taken = {processes.tty(agent) for agent in map(_agent, others) if agent}
        if processes.terminals_in(timeline.place.cwd, adapter_for(timeline.agent).runs_as) - taken - {pane.tty}:
            raise Problem(
                f"It is ambiguous: {timeline.agent} runs in pane {pane.name}, and in another terminal in the same "
                "folder. Go to it by hand."
            )


def show(destination: Destination) -> bool:
    """Bring the pane up in a terminal that is attached to its server. False if there is none."""
    tmux, pane = destination.tmux, destination.pane.id
    tmux.run("select-window", "-t", pane, ";", "select-pane", "-t", pane)
    if not (client := tmux.latest_client()):
        return False
    tmux.run("switch-client", *(() if destination.is_our_server else ("-c", client)), "-t", pane)
    return True


def attach_command(tmux: Tmux, pane: str) -> list[str]:
    return tmux.argv("select-window", "-t", pane, ";", "select-pane", "-t", pane, ";", "attach", "-t", pane)


def attach(argv: list[str]) -> None:
    """Show the pane in this terminal, until the user detaches."""
    env = {name: value for name, value in os.environ.items() if name != "TMUX"}
    result = subprocess.run(argv, env=env, stderr=subprocess.PIPE, text=True, errors="replace")
    if result.returncode and result.stderr:
        raise Problem(f"{argv[0]}: {result.stderr.strip()}")
