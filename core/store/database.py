"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from attention_mnist.core.errors import UserError
from attention_mnist.core.store.bundling import BundlingTransaction
from attention_mnist.core.store.postgresql import begin, postgresql_engine
from attention_mnist.core.store.sqlite_file import DISPLACED, SqliteFile
from attention_mnist.core.store.transaction import Transaction

LOCK_WAIT_S = 5
RETIRED = "The study has moved to another database. Stop this command, and start it again."

_WRITING = {
    "synchronous_commit": "on",
    "lock_timeout": f"{LOCK_WAIT_S}s",
    # A server that loses power or its network sends no goodbye, and would keep its locks for hours.
    "idle_in_transaction_session_timeout": f"{2 * LOCK_WAIT_S}s",
}
_BEGIN_WRITING = begin(**_WRITING)
# Shared writes lock sessions in no set order. Giving up before PostgreSQL looks for a deadlock, at 1 s,
# makes them the ones to try again, and never a researcher's command.
_BEGIN_SHARING = begin(**_WRITING | {"lock_timeout": "500ms"})
_BEGIN_READING = begin("ISOLATION LEVEL REPEATABLE READ READ ONLY", lock_timeout=f"{LOCK_WAIT_S}s")


class StoreUnavailable(UserError):
    """The database is locked, full or out of reach. Trying again is safe."""


class StoreDisplaced(StoreUnavailable):
    """What this process has open is no longer the study's database. The message names no path."""


class StoreDamaged(StoreUnavailable):
    def __init__(self, where: object, damage: str) -> None:
        super().__init__(
            f"The database {where} is damaged ({damage}). "
            "Put a backup in its place with `attention-mnist restore`, which keeps the damaged file."
        )
        self.damage = damage


class _Shared(threading.local):
    """The transaction that this thread's writes are sharing, and what has spoilt it."""

    tx: Transaction | None = None
    fault: BaseException | None = None


class _Held(threading.local):
    """The connection of this thread's innermost open transaction."""

    connection: Any = None


class Database:
    """An SQLite file, given as a Path, or a PostgreSQL database, given as a URL."""

    def __init__(self, location: Path | str) -> None:
        self.path = location if isinstance(location, Path) else None
        self._file = SqliteFile(self.path, LOCK_WAIT_S) if self.path else None
        self.engine = self._file.engine if self._file else postgresql_engine(str(location), LOCK_WAIT_S)
        self.name = str(self.path or sa.make_url(str(location)))  # without a password
        driver = self.engine.dialect.loaded_dbapi
        self.driver_error: type[Exception] = driver.Error
        # That timeout, and a standby that is still read-only after a failover, come as InternalError.
        self._faults = (
            driver.OperationalError,
            driver.InterfaceError,
            driver.InternalError,
            sa.exc.TimeoutError,
        )
        # Queueing here wakes the next writer at once; SQLite's own busy handler sleeps between tries.
        self._writer_turn = threading.Lock()
        self._transaction_class = Transaction if self._file else BundlingTransaction
        self._shared = _Shared()
        self._held = _Held()
        self._was_closed = False
        self.last_write_failed = False

    def write(self) -> AbstractContextManager[Transaction]:
        """A transaction that is durable when the block ends. Never call a network inside it."""
        return self._part_of(self._shared.tx) if self._shared.tx else self._own_write(_BEGIN_WRITING)

    @contextmanager
    def together(self) -> Iterator[Transaction]:
        """This thread's writes share one commit, when this block ends. Acknowledge none of them before."""
        with self._own_write(_BEGIN_SHARING) as tx:
            self._shared.tx, self._shared.fault = tx, None
            try:
                yield tx
            finally:
                self._shared.tx = None
            if self._shared.fault:
                raise self._shared.fault

    @contextmanager
    def _part_of(self, tx: Transaction) -> Iterator[Transaction]:
        """A write that is refused before it changes anything leaves the others alone. Any other fails all."""
        if self._shared.fault:
            raise StoreUnavailable("An earlier write of the same commit failed.")
        changes = tx.changes
        try:
            yield tx
        except BaseException as error:
            if tx.changes != changes or isinstance(error, self.driver_error):
                self._shared.fault = error
            if explained := self.explained(error):
                raise explained from error
            raise

    @contextmanager
    def _own_write(self, on_postgresql: str) -> Iterator[Transaction]:
        try:
            with self._turn(), self._transaction(on_postgresql, writing=True) as tx:
                yield tx
        except StoreUnavailable:
            self.last_write_failed = True
            raise
        if tx.changes:  # a commit of nothing succeeds even on a full disk
            self.last_write_failed = False

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self.path and not self._writer_turn.acquire(timeout=LOCK_WAIT_S):
            raise StoreUnavailable("The database is busy. Try again.")
        try:
            yield
        finally:
            if self.path:
                self._writer_turn.release()

    def read(self) -> AbstractContextManager[Transaction]:
        """One consistent snapshot, which holds up no writer."""
        return self._transaction(_BEGIN_READING, writing=False)

    @contextmanager
    def read_aside(self) -> Iterator[Transaction]:
        """For rows that never change, and may be wanted at any moment, even after `close`.

        It joins a transaction that the thread has open. Waiting for a second connection while holding
        one could leave a pooler with none to give.
        """
        if self._held.connection:
            with closing(self._held.connection.cursor()) as cursor:
                yield Transaction(cursor, self.engine.dialect)
            return
        try:
            with self.read() as tx:
                yield tx
        finally:
            if self._was_closed:
                self.close()

    def copy_to(self, path: Path) -> None:
        """Writes one snapshot of an SQLite database to a new file, and holds up no writer."""
        path.touch(mode=0o600)  # it stays private when it is copied back
        with self._connection() as live, closing(sqlite3.connect(path)) as copy:
            live.backup(copy)

    def close(self) -> None:
        self._was_closed = True
        self.engine.dispose()

    def explained(self, error: BaseException, *, opening: bool = False) -> StoreUnavailable | None:
        """The plain form of a driver's error. None for one that is a fault of the statement."""
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, self.driver_error) and cause in (RETIRED, DISPLACED):
            return StoreDisplaced(cause)
        if type(error) is sqlite3.DatabaseError:  # its subclasses are the other kinds of trouble
            return StoreDamaged(self.name, cause)
        if isinstance(error, sqlite3.OperationalError) and cause.startswith("Could not decode"):
            return StoreDamaged(self.name, "a text is garbled")  # the cause would quote it
        if isinstance(error, self._faults) and opening:
            return StoreUnavailable(f"Cannot open the database {self.name}: {cause}")
        if isinstance(error, self._faults):
            return StoreUnavailable(f"The database cannot be used right now: {cause}")
        return None

    @contextmanager
    def _transaction(self, on_postgresql: str, *, writing: bool) -> Iterator[Transaction]:
        # While a cursor lives, even a closed SQLite connection keeps its lock.
        with self._connection() as connection, closing(connection.cursor()) as cursor:
            file = self._file if writing else None
            if file:
                file.checkpoint_if_due(connection)
            cursor.execute("BEGIN IMMEDIATE" if file else "BEGIN" if self._file else on_postgresql)
            outer, self._held.connection = self._held.connection, connection
            try:
                yield (tx := self._transaction_class(cursor, self.engine.dialect))
                tx.flush()
            finally:
                self._held.connection = outer
            if file and tx.changes:
                file.raise_serial(connection)
            cursor.execute("COMMIT")
            if file:
                self._require_in_place(connection)  # it may have gone while we wrote

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        pooled = None
        try:
            pooled = self.engine.raw_connection()
            self._require_in_place(pooled.dbapi_connection)
            yield pooled.dbapi_connection
        except (self.driver_error, sa.exc.TimeoutError) as error:
            if (explained := self.explained(error, opening=pooled is None)) is None:
                raise
            if pooled is not None:
                pooled.invalidate()
            raise explained from error
        finally:
            if pooled is not None:
                pooled.close()  # the pool rolls back whatever was not committed

    def _require_in_place(self, connection: Any) -> None:
        if self._file and (problem := self._file.problem(connection)):
            raise StoreDisplaced(problem)
