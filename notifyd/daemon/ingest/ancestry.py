"""Whether a waiting hook belongs to the agent that `fleet run` started. Every agent below it inherits its variables."""

from msgspec.structs import replace

from hooks.agents.registry import ADAPTERS
from hooks.decisions import Wait
from hooks.events import Place
from notifyd import processes


def traced(wait: Wait, place: Place) -> Wait:
    """`managed_by` is cleared if the processes refute it. The ledger checks `launchers` against its sessions."""
    lineage = processes.lineage(wait.pid)
    pids = [process.pid for process in lineage]
    if wait.managed_by not in pids or place.shared:
        return replace(wait, managed_by=0)
    start = pids.index(place.pid) + 1 if place.pid in pids else len(pids)
    launchers = lineage[start : pids.index(wait.managed_by) + 1]
    if any(adapter.runs_as(processes.argv(process)) for process in launchers for adapter in ADAPTERS.values()):
        return replace(wait, managed_by=0)
    return replace(wait, launchers=tuple(process.pid for process in launchers))
