"""`doctor` catches each fault that it checks for."""

import socket
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.waiting import until


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def newer_database(sandbox):
    with closing(sqlite3.connect(sandbox.home.database)) as db:
        db.execute("PRAGMA user_version = 999")


def older_daemon(sandbox):
    sandbox.spawn(
        sys.executable, "-I", "-c", "import notifyd; notifyd.__version__ = '0.0'; import notifyd.daemon.__main__"
    )
    until(sandbox.home.notify_socket.exists)


def without_tmux(sandbox):
    sandbox.env["PATH"] = str(sandbox.bin)


FAULTS = {
    "copilot fail": lambda box: (box.user_home / ".copilot/hooks/notifyd.json").unlink(),
    "codex fail": lambda box: box.run("notifyd", "install", "--codex"),
    "interpreter fail": lambda box: edit(box.script, "python=", "python=/gone"),
    "probe fail": lambda box: box.script.with_name("notifyd_shim.py").write_text("broken("),
    "daemon warn": older_daemon,
    "spool warn": lambda box: box.run(box.script, "claude", "Stop", stdin=b"nope"),
    "database warn": newer_database,
    "config warn": lambda box: box.configure("[alerts]\nquiet_hours = 'night'"),
    "notifier warn": lambda box: None,
    "player warn": lambda box: box.program("paplay", "exit 1"),
    "speech warn": lambda box: box.program("espeak-ng", "exit 1"),
    "tmux warn": without_tmux,
    "phone warn": lambda box: box.configure("[ntfy]\nserver = 'http://127.0.0.1:1'\ntopic = 'desk'"),
}


def findings(sandbox, code=None):
    return {f"{each['check']} {each['status']}": each for each in sandbox.json("notifyd", "doctor", code=code)}


@pytest.fixture(autouse=True)
def wired(sandbox):
    sandbox.run("notifyd", "install", "--copilot")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found_with_its_fix(sandbox, fault):
    FAULTS[fault](sandbox)
    assert findings(sandbox, code=int(fault.endswith("fail") or fault == "database warn"))[fault]["fix"]


def test_a_busy_port_is_found(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        sandbox.configure(f"[web]\nenabled = true\naddress = '{busy.getsockname()[1]}'")
        assert "already in use" in findings(sandbox)["web warn"]["detail"]


def test_a_sound_installation_has_no_finding_and_the_probe_leaves_no_trace(sandbox, desktop, ear):
    sandbox.program("paplay", "true")
    assert {each["status"] for each in findings(sandbox, code=0).values()} == {"ok", "off"}
    assert (sandbox.rows(), sandbox.markers()) == ([], [])
