"""Which requests are held."""

from hooks.decisions import Asks, Wait
from hooks.events import Hold
from hooks.registry import ADAPTERS
from hooks.report import Report
from notifyd import processes
from notifyd.store import timelines
from notifyd.store.database import Database
from notifyd.store.requests import Cause

HOLDS = {Asks.MEANWHILE: Hold.SHOWN, Asks.AFTERWARDS: Hold.HIDDEN, Asks.PERHAPS: Hold.SOLE, Asks.NEVER: Hold.SOLE}


def cause_for(asks: Asks, away: bool, managed: bool, hold_all: bool) -> Cause:
    if managed and (hold_all or asks is not Asks.PERHAPS):
        return Cause.MANAGED
    if asks is Asks.MEANWHILE:
        return Cause.DEFAULT
    return Cause.AWAY if away and asks is Asks.AFTERWARDS else Cause.NONE


def cause_of(db: Database, report: Report, away: bool) -> Cause:
    wait = report.wait
    if not wait or (wait.pid and not processes.lives(wait.pid, report.event.ts, wait.started)):
        return Cause.NONE
    cause = cause_for(wait.asks, away, _is_managed(db, report, wait), wait.hold_all)
    # Nobody can decide on an input that cannot be shown. A managed one is taken all the same, to be denied.
    return Cause.NONE if report.oversized and cause is not Cause.MANAGED else cause


def _is_managed(db: Database, report: Report, wait: Wait) -> bool:
    """Agents that the managed one starts inherit its variables, so only their ancestry tells them apart."""
    if not (wait.managed_by and wait.pid):
        return bool(wait.managed_by)
    lineage = processes.lineage(wait.pid)
    pids = [process.pid for process in lineage]
    if wait.managed_by not in pids or report.place.shared:
        return False
    start = pids.index(report.place.pid) + 1 if report.place.pid in pids else len(pids)
    return not any(
        timelines.live(db, process.pid) or any(each.runs_as(processes.argv(process)) for each in ADAPTERS.values())
        for process in lineage[start : pids.index(wait.managed_by) + 1]
    )
