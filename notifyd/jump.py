"""Finding the tmux pane that a session lives in, and taking the user there."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import PurePath

from hooks.registry import adapter_for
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


def recorded_pane(timeline: Timeline) -> Destination | None:
    """The pane that the hook reported, if the agent still lives there."""
    place, tmux = timeline.place, Tmux(timeline.place.tmux_socket)
    if not (place.tmux_socket and place.tmux_pane):
        return None
    pane = next((pane for pane in tmux.panes() if pane.id == place.tmux_pane), None)
    if pane and place.pid:
        agent = processes.find_agent(place.pid, timeline.ts)
        if not agent or pane.pid not in {process.pid for process in processes.lineage(agent.pid)}:
            return None
    return Destination(tmux, pane) if pane else None


def locate(timeline: Timeline) -> Destination:
    place = timeline.place
    if timeline.host:
        raise Problem(f"That session is on {timeline.host}. `fleet jump` reaches it if that machine is linked.")
    if not shutil.which("tmux"):
        raise Problem(f"Jumping needs tmux, which is not installed. The agent works in {place.cwd}.")
    if destination := recorded_pane(timeline):
        return destination
    for socket in dict.fromkeys(filter(None, (place.tmux_socket, own_socket()))) or ("",):
        ourselves = os.environ.get("TMUX_PANE") if socket == own_socket() else None
        panes = _nearest(Tmux(socket).panes(), timeline, ourselves)
        if len(panes) > 1:
            names = ", ".join(pane.name for pane in panes)
            raise Problem(f"It is ambiguous: several panes are in {panes[0].path} ({names}). Pick one in tmux.")
        if panes:
            return Destination(Tmux(socket), panes[0])
    raise Problem(f"No tmux pane is in {place.cwd or 'its folder'}. Run agents in tmux to jump to them.")


def _nearest(panes: list[Pane], timeline: Timeline, ourselves: str | None) -> list[Pane]:
    """The panes in the session's folder, or else in its nearest parent; those that run the agent come first."""
    if not timeline.place.cwd:
        return []
    cwd, adapter = PurePath(os.path.realpath(timeline.place.cwd)), adapter_for(timeline.agent)
    inside = [pane for pane in panes if pane.path and pane.id != ourselves and cwd.is_relative_to(pane.path)]
    running = [
        pane for pane in inside if any(adapter.runs_as(processes.argv(each)) for each in processes.family(pane.pid))
    ]
    deepest = max((len(pane.path) for pane in running or inside), default=0)
    return [pane for pane in running or inside if len(pane.path) == deepest]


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
