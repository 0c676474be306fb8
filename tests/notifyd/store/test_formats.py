"""What users stored with a released format opens whole. The files in tests/formats are never changed."""

import json
import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest

from notifyd.config import load_config
from notifyd.store import database, devices, entries, links, timelines
from notifyd.store.migrations import MIGRATIONS
from tests.support.http import Web

FORMATS = [Path(__file__).parents[2] / "formats" / str(number + 1) for number in range(len(MIGRATIONS))]


def holds(found, wanted):
    """Later versions may add keys."""
    if isinstance(wanted, dict):
        return all(key in found and holds(found[key], value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(holds, found, wanted))
    return found == wanted


def everything(sandbox):
    with database.reading(sandbox.home.database) as db:
        rows = entries.newest(db, entries.Filter(dismissed=True))
        stored = {
            "contents": [entries.content(db, row.id) for row in rows],
            "sessions": [timelines.by_id(db, number) for number in sorted({row.session for row in rows} - {None})],
            "devices": devices.listed(db),
            "subscriptions": devices.subscriptions(db),
            "links": {name: link.route for name, link in links.listed(db).items()},
        }
    printed = {
        "rows": [row | {"host": None} for row in sandbox.json("notifyd", "list", "--dismissed")],
        "why": sandbox.json("notifyd", "why", "1")["deliveries"],
        "messages": sandbox.call("messages")["messages"],
    }
    return json.loads(msgspec.json.encode(stored | printed))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_released_home_opens_whole(sandbox, folder):
    shutil.copytree(folder, sandbox.home.path)
    assert holds(
        json.loads(msgspec.json.encode(load_config(sandbox.home.config))),
        tomllib.loads(sandbox.home.config.read_text()),
    )
    sandbox.start_daemon()
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert Web(sandbox).status("GET", "/messages", headers={"Authorization": f"Bearer {expected.pop('token')}"}) == 200
    found = everything(sandbox)
    assert [key for key in expected if not holds(found[key], expected[key])] == []
    assert sandbox.say("A new one")["id"] == len(expected["rows"]) + 1
    assert sandbox.json("notifyd", "verify")["ok"]


def test_an_older_format_is_read_before_any_daemon_has_upgraded_it(sandbox):
    shutil.copytree(FORMATS[0], sandbox.home.path)
    expected = json.loads((FORMATS[0] / "expected.json").read_text(encoding="utf-8"))
    assert len(sandbox.json("notifyd", "list", "--dismissed")) == len(expected["rows"])
    assert sandbox.home.database.read_bytes() == (FORMATS[0] / "notifications.db").read_bytes()
