"""Commands that run, stop and inspect the daemon."""

from dataclasses import asdict
from typing import Any

import click

from notifyd import control, health
from notifyd.cli.base import format_option
from notifyd.cli.formats import as_table, report, report_one
from notifyd.clock import now_ms, span
from notifyd.errors import Problem
from notifyd.home import Home


def _pids(pids: list[int]) -> str:
    return f"pid {', '.join(map(str, pids))}"


def _fail_on_survivors(result: control.Reaping) -> None:
    for pid, reason in result.failed:
        raise Problem(f"Could not end pid {pid}: {reason}. End it by hand.")


@click.command()
def run() -> None:
    """Run the daemon in the foreground. Hooks start it by themselves when it is not running."""
    from notifyd.daemon import lifecycle

    lifecycle.run(Home.from_environment())


@click.command()
@format_option
def stop(output_format: str) -> None:
    """Stop the daemon, and wait until it has gone. The next hook starts it again."""
    result = control.end(control.daemons(Home.from_environment()))
    _fail_on_survivors(result)
    text = f"Stopped {_pids(result.killed)}." if result.killed else "notifyd is not running."
    report_one(output_format, {"stopped": result.killed}, text)


@click.command()
@format_option
def restart(output_format: str) -> None:
    """Stop the daemon and any strays, start a new one, and wait until it answers."""
    outcome = control.restart(Home.from_environment())
    report_one(output_format, outcome, f"notifyd is running (pid {outcome['spawned']}).")


@click.command()
@format_option
def reap(output_format: str) -> None:
    """End this home's daemons that are hung or orphaned, and spare the one that answers."""
    result = control.reap(Home.from_environment())
    text = f"Ended {_pids(result.killed)}." if result.killed else "No strays."
    report_one(output_format, asdict(result), text + (f" Spared pid {result.spared}." if result.spared else ""))
    _fail_on_survivors(result)


@click.command()
@format_option
def status(output_format: str) -> None:
    """Show which agents are wired, whether the daemon runs, and what is in the way."""
    home = Home.from_environment()
    found = health.status(home)
    daemon, agents = found["daemon"], found["agents"]
    lines = [
        f"Daemon: running (pid {daemon['pid']})"
        if daemon["running"]
        else "Daemon: not running; the next hook starts it",
        f"Home: {home.path}",
        f"Spooled events: {found['spooled']}",
        f"Corrupt lines: {found['corrupt']}" + (f", kept in {home.corrupt.name}" if found["corrupt"] else ""),
        "",
        as_table([_agent_row(agent) for agent in agents]),
    ]
    notes = [f"{agent['agent']}: {agent['note']}" for agent in agents if agent["note"]] + found["problems"]
    if not any(agent["installed"] for agent in agents):
        notes.append("No agent is wired. Run `notifyd install`.")
    report(output_format, agents, list(agents[0]), "\n".join([*lines, *([""] if notes else []), *notes]), found)


def _agent_row(agent: dict[str, Any]) -> dict[str, str]:
    if agent["installed"]:
        wiring = "wired, but see below" if agent["note"] or not agent["hook_script_ok"] else "wired"
    else:
        wiring = "not wired" if agent["found"] else "not found"
    last = f"{agent['last_event']}, {span(now_ms() - agent['last_event_ts'])} ago" if agent["last_event"] else "none"
    return {"agent": agent["agent"], "hooks": wiring, "last event": last}
