"""The journal as the agent holds it: one writer, and a reader a thread."""

import asyncio
import contextlib
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import filelock

from fabinspect.errors import InputError
from fabinspect.store import outbox
from fabinspect.store.database import Database, connect, create_or_upgrade, transaction

Value = TypeVar("Value")
Write = Callable[[Database], Any]

DISK_ERRORS = (sqlite3.OperationalError, OSError)


class Journal:
    def __init__(self, state_dir: Path, on_outgoing: Callable[[list[outbox.Outgoing]], None]) -> None:
        """`on_outgoing` is called after each commit with what that commit added to the outbox."""
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.state_dir = state_dir
        self._lock = filelock.FileLock(state_dir / "agent.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"another agent holds {state_dir}: stop it, or choose another state_dir"
            ) from None
        self._db = create_or_upgrade(state_dir)
        self._on_outgoing = on_outgoing
        self._announced = outbox.newest(self._db)
        self._thread = ThreadPoolExecutor(1, "journal")
        self._waiting: list[tuple[Write, asyncio.Future[Any]]] = []
        self._committer: asyncio.Task[None] | None = None
        self._local = threading.local()

    @property
    def reader(self) -> Database:
        """The calling thread's read-only connection."""
        if not hasattr(self._local, "db"):
            self._local.db = connect(self.state_dir)
        db: Database = self._local.db
        return db

    async def read(self, query: Callable[[Database], Value]) -> Value:
        return await asyncio.to_thread(lambda: query(self.reader))

    async def write(self, change: Callable[[Database], Value]) -> Value:
        """Run `change` in a transaction, shared with whatever else waits, and return once it is durable.

        It may run again after a rollback, so it must change nothing but the database.
        """
        done: asyncio.Future[Value] = asyncio.get_running_loop().create_future()
        self._waiting.append((change, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        return await done

    def close(self) -> None:
        self._thread.shutdown()
        # Readers close last and cannot write, so the latest commits would stay in the write-ahead log.
        with contextlib.suppress(sqlite3.Error):
            self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self._db.close()
        self._lock.release()

    async def _commit_waiting(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            await self._commit(group)

    async def _commit(self, group: list[tuple[Write, asyncio.Future[Any]]]) -> None:
        changes = [change for change, _ in group]
        try:
            values, outgoing = await asyncio.wrap_future(self._thread.submit(self._transact, changes))
        except Exception as error:  # noqa: BLE001 - handed to the caller
            if len(group) > 1:  # one caller's error must not be another's
                for member in group:
                    await self._commit([member])
            elif not group[0][1].done():
                group[0][1].set_exception(error)
            return
        for (_, done), value in zip(group, values, strict=True):
            if not done.done():
                done.set_result(value)
        self._on_outgoing(outgoing)

    def _transact(self, changes: list[Write]) -> tuple[list[Any], list[outbox.Outgoing]]:
        with transaction(self._db):
            values = [change(self._db) for change in changes]
            outgoing = outbox.after(self._db, self._announced)
        if outgoing:
            self._announced = outgoing[-1].key
        return values, outgoing


def attempt(db: Database, change: Write) -> Exception | None:
    """Within a transaction: make a change, or undo it and return its error, unless that is the disk's."""
    db.execute("SAVEPOINT attempt")
    try:
        change(db)
    except DISK_ERRORS:
        raise
    except Exception as error:  # noqa: BLE001 - handed to the caller
        db.execute("ROLLBACK TO attempt")
        return error
    db.execute("RELEASE attempt")
    return None
