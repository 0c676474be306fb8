"""Every name of a release still imports, and takes the arguments that it took. The lists are never changed."""

import importlib
import operator
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest

from tests.released.names import arguments
from tests.support.payloads import envelope

LISTS = sorted(Path(__file__).parent.glob("names-*.txt"))


def fault(module, name, *released):
    try:
        today = arguments(operator.attrgetter(name)(importlib.import_module(module))) or []
    except (ImportError, AttributeError) as error:
        return str(error)
    is_kept = all(new in (old, f"{old}=") for old, new in zip(released, today, strict=False))
    are_optional = all(new.endswith("=") or new.startswith("*") for new in today[len(released) :])
    return None if not released or (len(today) >= len(released) and is_kept and are_optional) else f"now {today}"


@pytest.mark.parametrize("path", LISTS, ids=lambda path: path.stem)
def test_each_released_name_takes_its_arguments(path):
    lines = path.read_text().splitlines()
    assert len(lines) > 500
    assert [f"{line}: {why}" for line in lines if (why := fault(*line.split()))] == []


def test_constants_that_are_now_worked_out_have_their_released_values():
    from notifyd.daemon.approve_socket import SHIM_HOLDS
    from notifyd.daemon.holding import HOLDS

    from notifyd.daemon.operations import OPERATIONS, approvals

    assert SHIM_HOLDS == {"default": b"shown", "away": b"hidden", "managed": b"managed"}
    assert HOLDS == {"meanwhile": "shown", "afterwards": "hidden", "perhaps": "sole", "never": "sole"}
    assert (len(OPERATIONS), OPERATIONS["away"]) == (24, approvals.Away)


def test_a_name_that_never_existed_is_an_ordinary_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("notifyd.never")
    assert not hasattr(importlib.import_module("notifyd.links.wire"), "Never")


@pytest.mark.parametrize("module", ["hooks.claude", "inbox.labels", "notifyd.daemon.ledger"])
def test_an_old_path_can_be_the_first_import(sandbox, module):
    sandbox.run(sys.executable, "-I", "-c", f"import {module}")


def test_todays_code_never_loads_the_table(sandbox):
    modules = "notifyd.cli.main, notifyd.daemon.lifecycle, notifyd.web.server, notifyd.admin.doctor, inbox.tui.app"
    check = f"import sys, inbox.cli.main, {modules}; print('notifyd.compat.moved' in sys.modules)"
    assert sandbox.run(sys.executable, "-I", "-c", check).stdout == "False\n"


def test_a_program_that_builds_the_first_releases_parts_still_works(sandbox):
    from notifyd.alerts.audio import Audio
    from notifyd.daemon.broker import Broker
    from notifyd.daemon.dispatch import Dispatcher
    from notifyd.daemon.ledger import Ledger
    from notifyd.daemon.services import Services
    from notifyd.links.network import Network

    from hooks.envelope import open_envelope
    from hooks.report import read_report
    from notifyd.config import Config
    from notifyd.daemon.operations.approvals import Away
    from notifyd.store.database import open_for_writing

    async def program():
        ledger, titles = Ledger(db, Config()), []
        ledger.listeners.append(lambda changes: titles.extend(alert.title for alert in changes.raised.values()))
        ledger.record([read_report(open_envelope(envelope("claude/Stop")), "uid")])
        broker, alerts = (
            Broker(sandbox.home, ledger, anyio.lowlevel.checkpoint),
            Dispatcher(sandbox.home, ledger, [], bool),
        )
        async with anyio.create_task_group() as tasks:
            audio, network = Audio(lambda: ledger.config.audio), Network(ledger, tasks)
            reply = await Away(True).perform(Services(sandbox.home, ledger, broker, alerts, audio, network, None))
        return titles, reply, ledger.away

    sandbox.home.create()
    with closing(open_for_writing(sandbox.home.database)) as db:
        assert anyio.run(program) == (["[✓] shop: Claude finished"], {"away": True, "released": []}, True)


def test_a_host_that_was_written_for_the_first_release_can_show_a_screen_and_approve(sandbox, daemon):
    from inbox.tui.aim import Aim
    from notifyd.held import waiting
    from notifyd.overview import standings

    from inbox.tui.fleet_screen import FleetScreen
    from notifyd.clock import now_ms
    from notifyd.store.database import reading

    hook, said = sandbox.ask(), []
    assert hook.id
    with reading(sandbox.home.database) as db:
        host = SimpleNamespace(home=sandbox.home, standings=standings(db, now_ms()), waiting=waiting(db), aim=Aim())
        host.say = lambda message, style="": said.append(message)
        screen = FleetScreen(host)
        screen.load(db)
    screen.widget.render((100, 40))
    screen.do_approve()
    assert hook.decision == {"behavior": "allow"}
    assert said[-1].startswith("Approved")


def test_the_released_lists_of_columns_are_still_plain_names(story):
    from notifyd.store import entries, timelines

    for table, columns, count in (("entries", entries.COLUMNS, 16), ("sessions", timelines.COLUMNS, 9)):
        described = story.db.execute(f"SELECT {columns} FROM {table} AS aliased").description
        assert [name for name, *_ in described] == columns.split(", ")
        assert len(described) == count
