"""Keeping one link's process going, and carrying calls over it."""

import itertools
import logging
import os
import signal
import sqlite3
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from hooks.envelope import MAX_LINE, Unreadable, parse_json
from hooks.payload import as_object
from hooks.shim import steady_ms
from notifyd.clock import SECOND, now_ms
from notifyd.daemon.ledger import Ledger
from notifyd.daemon.supervision import first_cause, keep_going
from notifyd.deadlines import LINK_GRACE_SECS, Deadline
from notifyd.errors import Problem, Unknown, with_code
from notifyd.links import commands
from notifyd.links.mirror import Mirror
from notifyd.links.wire import HELLO, PROTOCOL, Update
from notifyd.store import links
from notifyd.store.links import Link

log = logging.getLogger(__name__)

HELLO_SECS = 20
CALL_SECS = 4
PING_SECS = 10
BACKOFF_SECS = (0.2, 30)
LOGIN_BACKOFF_SECS = 300  # servers ban those who fail often
CLOCK_SLACK = 2 * SECOND
CUT = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError)


class Follower:
    def __init__(self, ledger: Ledger, name: str, who_has: Callable[[str], str | None]) -> None:
        """`who_has` names what already stands for a daemon, if anything does."""
        self._ledger, self.name, self._who_has = ledger, name, who_has
        self._mirror = Mirror(ledger, name)
        # Each is what to add to our steady clock for the far one. A reading is too low by the time that it travelled.
        self._steady_offsets: deque[int] = deque(maxlen=2)
        self._numbers = itertools.count(1)
        self._replies: dict[int, dict[str, Any] | None] = {}
        self._replied = anyio.Event()
        self._writing = anyio.Lock()
        self._process: Process | None = None
        self._connection = anyio.CancelScope()
        self.far_daemon: str | None = None  # while it is connected
        self.tried = anyio.Event()
        self.scope = anyio.CancelScope()

    @property
    def _link(self) -> Link:
        return links.listed(self._ledger.db)[self.name]

    def _record(self, **health: int | str) -> None:
        with suppress(sqlite3.Error), self._ledger.transaction():
            links.update(self._ledger.db, self.name, **health)

    async def run(self) -> None:
        with self.scope, ExitStack() as ending:
            ending.callback(self.tried.set)
            await keep_going(self._dial_again_and_again)

    async def _dial_again_and_again(self) -> None:
        pause = BACKOFF_SECS[0]
        self._record(up=False, since=now_ms(), problem="It is connecting.")
        try:
            while True:
                problem = await self._connect()
                if self._link.up:
                    pause = BACKOFF_SECS[0]
                    self._record(since=now_ms())
                if problem != self._link.problem:
                    log.warning("Link %s: %s", self.name, problem)
                self._record(up=False, problem=problem)
                self.tried.set()
                await anyio.sleep(LOGIN_BACKOFF_SECS if problem.startswith(commands.NEEDS_LOGIN) else pause)
                pause = min(2 * pause, BACKOFF_SECS[1])
        except Exception as error:
            self._record(up=False, problem=f"It failed here ({str(first_cause(error))[:100]}). See notify.log.")
            self.tried.set()
            raise

    async def _connect(self) -> str:
        """Returns why it ended."""
        link, stderr = self._link, bytearray()
        try:
            async with _started(link) as process, anyio.create_task_group() as tasks:
                tasks.start_soon(_collect, process, stderr)
                problem = await self._converse(process)
                with anyio.move_on_after(0 if problem else 1):  # its last words may explain it
                    await process.wait()
                    await anyio.sleep(0.05)
                tasks.cancel_scope.cancel()
        except OSError as error:
            return f"{commands.to_follow(link)[0]} cannot be run ({error.strerror}). Install it, or change --via."
        return problem or commands.explain_failure(link, stderr.decode(errors="replace"), process.returncode)

    async def _converse(self, process: Process) -> str | None:
        assert process.stdout
        lines, problem = BufferedByteReceiveStream(process.stdout), "It stopped answering. Check the network."
        try:
            with anyio.fail_after(HELLO_SECS):
                await lines.receive_until(HELLO, 1 << 20)  # a login banner may come first
                self._greet(as_object(parse_json(HELLO + await lines.receive_until(b"\n", 1 << 16))))
            self._process, link = process, self._link
            await self._send(
                {"op": "mirror", "cursor": (link.cursor_id, link.cursor_uid), "open": self._mirror.open_requests()}
            )
            async with anyio.create_task_group() as tasks:
                self._connection = tasks.cancel_scope
                tasks.start_soon(self._keep_in_touch)
                problem = await self._read(lines) or ""
                tasks.cancel_scope.cancel()
        except TimeoutError:
            return "It did not answer in time. It may be asking for a password: set up a key."
        except CUT:
            return None
        except (Unreadable, anyio.DelimiterNotFound):
            return "It does not speak notifyd's protocol. Check the command."
        except Problem as refusal:
            return str(refusal)
        finally:
            self._process = self.far_daemon = None
            self._wake_callers()
        return problem or None

    def _greet(self, hello: dict[str, Any]) -> None:
        if hello.get("notifyd_link") != PROTOCOL or not isinstance(hello.get("now"), int):
            raise Problem(
                f"Its notifyd, {str(hello.get('version'))[:20]}, speaks another protocol. Upgrade the older one."
            )
        if other := self._who_has(str(hello.get("daemon"))):
            raise Problem(f"It leads to the same notifyd as {other}. Run `notifyd unlink {self.name}`.")
        self.far_daemon = str(hello.get("daemon"))
        self._set_clock(hello["now"])
        self._steady_offsets.clear()
        self._read_steady_clock(hello)

    def _read_steady_clock(self, fields: dict[str, Any]) -> None:
        if isinstance(far := fields.get("steady"), int) and 0 <= far < 2**47:
            self._steady_offsets.append(far - steady_ms())

    def _set_clock(self, far_now: int) -> None:
        if 0 <= far_now < 2**47 and abs(now_ms() - far_now - self._mirror.clock_offset) > CLOCK_SLACK:
            self._mirror.clock_offset = now_ms() - far_now

    async def _read(self, lines: BufferedByteReceiveStream) -> str | None:
        try:
            while True:
                fields = as_object(parse_json(await lines.receive_until(b"\n", MAX_LINE)))
                if "update" in fields:
                    self._mirror.apply(update := msgspec.convert(fields["update"], Update))
                    if update.live is not None and not self._link.up:
                        self._record(up=True, since=now_ms(), problem="")
                        self.tried.set()
                elif fields.get("call") in self._replies:
                    self._replies[fields["call"]] = fields
                    self._read_steady_clock(fields)
                    self._wake_callers()
                await anyio.lowlevel.checkpoint()
        except CUT:
            return None
        except sqlite3.Error as error:
            return f"Its events cannot be stored: {error}. Run `notifyd doctor`."
        except Exception as error:  # whatever a far machine sends, this daemon goes on
            return f"It sent something unreadable ({str(error)[:100]}). Run the same version on both machines."

    async def _keep_in_touch(self) -> None:
        """Notices a dead connection, follows the far clock, and passes the away switch on."""
        with suppress(Problem):
            while True:
                with anyio.move_on_after(PING_SECS):
                    while self._ledger.away == self._link.told_away:
                        await self._ledger.changed.wait()
                        await anyio.sleep(0.05)
                if (away := self._ledger.away) != self._link.told_away:
                    await self._exchange({"op": "away", "on": away, "relayed": True}, PING_SECS)
                    self._record(told_away=away)
                asked_at = now_ms()
                far_now = (await self._exchange({"op": "ping"}, PING_SECS)).get("now")
                if isinstance(far_now, int) and now_ms() - asked_at < CLOCK_SLACK:
                    self._set_clock(far_now)
        self._connection.cancel()

    def _wake_callers(self) -> None:
        self._replied.set()
        self._replied = anyio.Event()

    async def _send(self, fields: dict[str, Any]) -> None:
        async with self._writing:
            if self._process and self._process.stdin:
                await self._process.stdin.send(msgspec.json.encode(fields) + b"\n")

    async def call(
        self, request: dict[str, Any], seconds: float = CALL_SECS, deadline: Deadline | None = None
    ) -> dict[str, Any]:
        """It is sent now or never, and the far side drops it if it comes after we have given up."""
        if not (self._process and self._link.up):
            raise Problem(f"The link to {self.name} is down, so nothing was sent. {self._link.problem}")
        if deadline:
            deadline.check()
            seconds = deadline.patience(request["op"], LINK_GRACE_SECS)
        deadline = deadline or Deadline.after(seconds)
        far_times = {
            "deadline": max(deadline.at + max(self._steady_offsets), 0) if self._steady_offsets else None,
            "not_after": now_ms() - self._mirror.clock_offset + int(deadline.seconds_left * SECOND),
        }
        return await self._exchange(request | far_times, seconds)

    async def _exchange(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        number, process = next(self._numbers), self._process
        self._replies[number] = None
        try:
            with anyio.move_on_after(seconds), suppress(*CUT):
                await self._send(request | {"call": number})
                while not self._replies[number] and self._process is process:
                    await self._replied.wait()
        finally:
            reply = self._replies.pop(number)
        if not reply:
            self._connection.cancel()
            raise Unknown(f"{self.name} did not answer, so it is unknown whether that arrived. Look again in a moment.")
        if not reply.get("ok"):
            raise with_code(reply.get("code"), f"{self.name}: {str(reply.get('error'))[:500]}")
        return reply


@asynccontextmanager
async def _started(link: Link) -> AsyncIterator[Process]:
    """In a session of its own, so that it has no terminal to ask for a password on."""
    process = await anyio.open_process(commands.to_follow(link), env=commands.environment(link), start_new_session=True)
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        with anyio.move_on_after(1, shield=True):
            await process.aclose()


async def _collect(process: Process, stderr: bytearray) -> None:
    assert process.stderr
    async for chunk in process.stderr:
        stderr[:] = (stderr + chunk)[-4096:]
