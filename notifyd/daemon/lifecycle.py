"""Starting the daemon's parts, keeping house while they run, and stopping them in order."""

import gc
import logging
import logging.handlers
import os
import resource
import signal
import sqlite3
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

import anyio
import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from notifyd import __version__
from notifyd.alerts.audio import Audio
from notifyd.alerts.banner import Banners
from notifyd.alerts.phones import phones
from notifyd.config import Config, load_config
from notifyd.daemon import chores, spool, upgrade
from notifyd.daemon.approve_socket import ApproveSocket
from notifyd.daemon.broker import Broker
from notifyd.daemon.dispatch import Dispatcher
from notifyd.daemon.ledger import Ledger
from notifyd.daemon.lookout import Lookout
from notifyd.daemon.notify_socket import NotifySocket
from notifyd.daemon.operations import respond
from notifyd.daemon.ownership import own
from notifyd.daemon.services import Services
from notifyd.daemon.sockets import Listener
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.links.network import Network
from notifyd.store import backups, database, messages
from notifyd.web.switch import WebSwitch

log = logging.getLogger("notifyd")

TIDY_SECS = 600
CHECK_SECS = 5
RESTART_SECS = 2
FIRST_CHECK_SECS = 0.3  # hooks that just missed the socket spool before the watch is set up
WANTED_DESCRIPTORS = 4096


Overrides = Callable[[Config], Config]
Part = Callable[[], Awaitable[None]]


def run(home: Home, overrides: Overrides = lambda config: config, clear: bool = False) -> None:
    """Serve until a signal says to stop. `clear` first deletes the messages."""
    os.umask(0o077)
    home.create()
    os.chdir(home.path)
    os.environ["NOTIFYD_HOME"] = str(home.path)  # it may have been relative
    _raise_descriptor_limit()
    with own(home) as is_owner:
        _start_logging(home)
        try:
            with closing(database.open_for_writing(home.database)) as db:
                if clear:
                    _clear_messages(home, db)
                upgrade.refresh_hook(home)
                anyio.run((daemon := Daemon(home, db, is_owner, overrides)).serve)
        except Exception as raised:
            error = _first_cause(raised)
            is_expected = isinstance(error, Problem | sqlite3.Error)
            log.error("Stopped: %s", error, exc_info=not is_expected, extra={"on_terminal": False})
            if isinstance(error, sqlite3.Error):
                raise Problem(f"Cannot use {home.database}: {error}. Mend that, then start notifyd again.") from None
            raise
        log.info("Stopped.")
    if daemon.is_outdated:
        upgrade.hand_over()


def _first_cause(error: Exception) -> Exception:
    return _first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


async def _keep_going(part: Part) -> None:
    """Any part can fail when descriptors or disk run out, and must not take the sockets with it."""
    while True:
        try:
            return await part()
        except Exception as raised:
            error = _first_cause(raised)
            is_expected = isinstance(error, OSError | sqlite3.Error | WatchfilesRustInternalError)
            log.error("A part of the daemon failed, and starts again: %s", error, exc_info=not is_expected)
        await anyio.sleep(RESTART_SECS)


def _clear_messages(home: Home, db: database.Database) -> None:
    backup = backups.make(home.database, home.backups, always=True)
    db.execute("BEGIN IMMEDIATE")
    with db:
        messages.prune(db, keep=0)
    log.info("The messages are deleted.%s", f" A copy from before is {backup}." if backup else "")


def _raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(WANTED_DESCRIPTORS, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _start_logging(home: Home) -> None:
    file = logging.handlers.RotatingFileHandler(home.log, "a", 1 << 20, 2, "utf-8", errors="backslashreplace")
    terminal = logging.StreamHandler(sys.stderr)
    terminal.addFilter(lambda record: getattr(record, "on_terminal", True))
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=[file, terminal])
    log.setLevel(logging.INFO)


class Daemon:
    def __init__(self, home: Home, db: database.Database, is_owner: Callable[[], bool], overrides: Overrides) -> None:
        self._home, self._is_owner, self._overrides = home, is_owner, overrides
        self._ledger = Ledger(db, overrides(Config()))
        self.is_outdated = False
        self._config_problem = ""
        self._home_changed = anyio.Event()
        self._draining = anyio.Lock()

    async def serve(self) -> None:
        home, ledger = self._home, self._ledger
        self._load_config()
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as tasks:
                self._stop = tasks.cancel_scope.cancel
                self._lookout, broker = Lookout(ledger), Broker(home, ledger, self._catch_up)
                self._lookout.read_hints()
                audio = Audio(lambda: ledger.config.audio)
                channels = [
                    Banners(lambda op: tasks.start_soon(self._act, op)),
                    audio,
                    *phones(home, ledger.db, lambda: ledger.config, self._act),
                ]
                alerts = Dispatcher(home, ledger, channels, self._lookout.is_asking)
                self._services = services = Services(
                    home, ledger, broker, alerts, audio, Network(ledger, tasks), self._reconfigure
                )
                self._channels = channels
                self._web = WebSwitch(services, tasks)
                await self._reconfigure()
                tasks.start_soon(self._keep_house)
                tasks.start_soon(chores.check_history, services)
                parts: list[Part] = [self._watch_home, self._lookout.run, broker.sweep, alerts.run]
                parts += [*(each.run for each in channels), partial(chores.follow_presence, services)]
                for part in parts:
                    tasks.start_soon(_keep_going, part)
                gc.freeze()  # the collector need not walk the imports again and again
                await anext(signals)
                self._stop()

    async def _reconfigure(self) -> None:
        self._load_config()
        for channel in self._channels:
            channel.follow_config()
        await self._web.follow(self._ledger.config.web)

    async def _act(self, fields: dict[str, Any]) -> None:
        reply = await respond(self._services, fields)
        if failure := reply.get("error") or reply.get("miss"):
            log.warning("A button's %s did nothing: %s", fields["op"], failure)

    async def _catch_up(self) -> None:
        """Take in all that has happened, since it may have settled the request at hand."""
        async with self._draining:
            await spool.drain(self._services)
        self._lookout.read_hints()

    async def _keep_house(self) -> None:
        notify_door, approve_door = NotifySocket(self._services), ApproveSocket(self._services)
        tidy_due = 0.0
        while self._is_owner():  # each round binds the sockets afresh, as one may have been deleted
            # notify.sock comes last, so that a daemon that answers there also listens on approve.sock.
            with (
                closing(Listener(self._home.approve_socket)) as approvals,
                closing(Listener(self._home.notify_socket)) as events,
            ):
                log.info("notifyd %s (pid %d) is listening in %s.", __version__, os.getpid(), self._home.path)
                async with anyio.create_task_group() as serving:
                    serving.start_soon(approvals.serve, approve_door.handle)
                    serving.start_soon(events.serve, notify_door.handle)
                    pause = FIRST_CHECK_SECS
                    while self._is_owner() and events.is_in_place() and approvals.is_in_place():
                        self._home_changed = anyio.Event()
                        try:
                            await self._reconfigure()
                            await self._catch_up()
                            if anyio.current_time() >= tidy_due:
                                self._ledger.tidy()
                                tidy_due = anyio.current_time() + TIDY_SECS
                        except (OSError, sqlite3.Error) as error:
                            log.error("Cannot store events: %s. They stay in the spool.", error)
                            if isinstance(error, sqlite3.Error) and database.is_damage(error):
                                self._stop()  # the next start sets the database aside
                        if await upgrade.is_ready():
                            self.is_outdated = True
                            self._stop()
                        with anyio.move_on_after(pause):
                            await self._home_changed.wait()
                        pause = CHECK_SECS
                    serving.cancel_scope.cancel()
        log.warning("The home was deleted.")
        self._stop()

    async def _watch_home(self) -> None:
        """Only hurries `_keep_house` along, which finds any change that this misses at its next round."""
        home = self._home
        names = {path.name for path in (home.spool, home.config, home.lock, home.notify_socket, home.approve_socket)}
        with suppress(UnicodeError):  # watchfiles takes only paths that are UTF-8
            async for _ in watchfiles.awatch(
                home.path,
                watch_filter=lambda _, path: os.path.basename(path) in names,
                recursive=False,
                force_polling=True,  # the kernel would report every write to the database too
                poll_delay_ms=500,
                step=200,
                debounce=200,
                rust_timeout=60_000,
            ):
                self._home_changed.set()

    def _load_config(self) -> None:
        try:
            self._ledger.config, self._config_problem = self._overrides(load_config(self._home.config)), ""
        except Problem as problem:
            if str(problem) != self._config_problem:
                log.error("%s The last good settings stay.", problem)
            self._config_problem = str(problem)
