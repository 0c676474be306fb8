"""One commit for all the clients that are ready at once: a commit costs far more than a row."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio

T = TypeVar("T")

GATHERING_ROUNDS = 3  # A client that has just written needs two rounds of the event loop to get here.


@dataclass
class _Job:
    work: Callable[[], Any]
    result: Any = None
    error: Exception | None = None


class GroupCommit:
    def __init__(self, transaction: Callable[[], AbstractContextManager[None]]) -> None:
        self._transaction = transaction
        self._jobs: list[_Job] = []

    async def run(self, work: Callable[[], T]) -> T:
        """Returns once it is committed. Whoever resumes first does the work of all who have joined."""
        self._jobs.append(job := _Job(work))
        for _ in range(GATHERING_ROUNDS):
            await anyio.lowlevel.checkpoint()
        if jobs := self._jobs:
            self._jobs = []
            self._commit(jobs)
        if job.error:
            raise job.error
        result: T = job.result
        return result

    def _commit(self, jobs: list[_Job]) -> None:
        try:
            with self._transaction():
                for job in jobs:
                    job.result = job.work()
        except Exception as error:
            # The database is locked, or the disk is full.
            is_nobodys_fault = isinstance(error, sqlite3.OperationalError)
            for job in jobs:
                if len(jobs) == 1 or is_nobodys_fault:
                    job.error = error
                else:
                    self._commit([job])
