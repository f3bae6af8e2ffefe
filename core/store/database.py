"""Connections and transactions, the same on SQLite and PostgreSQL.

SQLAlchemy supplies the pool, the schema and the parameter style. Statements run on the driver's own cursor,
because building and wrapping each one would cost more than the durable commit that follows it.
"""

import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from attention_mnist.core.errors import UserError

Row = dict[str, Any]

LOCK_WAIT_S = 5
# A server that loses power or its network sends no goodbye, and would keep its locks for hours.
_BEGIN_WRITING = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{2 * LOCK_WAIT_S}s'"


class StoreUnavailable(UserError):
    """The database is locked, full or out of reach. Trying again is safe."""


class Transaction:
    """Runs SQL with `:name` parameters."""

    def __init__(self, cursor: Any, dialect: sa.Dialect) -> None:
        self._cursor = cursor
        self._dialect = dialect
        self.is_postgresql = dialect.name == "postgresql"
        self.changes = 0  # statements other than SELECT

    @property
    def for_update(self) -> str:
        """Ends a SELECT whose rows must not change until commit. SQLite's one writer needs nothing."""
        # Plain FOR UPDATE would also hold up inserts that merely refer to the row.
        return " FOR NO KEY UPDATE" if self.is_postgresql else ""

    def run(self, sql: str, /, **parameters: Any) -> int:
        """Returns the number of rows changed."""
        return int(self._execute(sql, parameters).rowcount)

    def run_many(self, sql: str, rows: Iterable[Mapping[str, Any]]) -> None:
        self.changes += 1
        self._cursor.executemany(_for_driver(sql, self._dialect), rows)

    def tuples(self, sql: str, /, **parameters: Any) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = self._execute(sql, parameters).fetchall()
        return rows

    def chunks(self, sql: str, size: int, /, **parameters: Any) -> Iterator[list[tuple[Any, ...]]]:
        """A large result in pieces. Finish with it before running another statement."""
        cursor = self._execute(sql, parameters)
        while rows := cursor.fetchmany(size):
            yield rows

    def all(self, sql: str, /, **parameters: Any) -> list[Row]:
        rows = self.tuples(sql, **parameters)
        names = [column[0] for column in self._cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def one(self, sql: str, /, **parameters: Any) -> Row | None:
        rows = self.all(sql, **parameters)
        return rows[0] if rows else None

    def value(self, sql: str, /, **parameters: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.tuples(sql, **parameters)
        return rows[0][0] if rows else None

    def insert(self, table: str, /, **values: Any) -> None:
        self._execute(_insert_sql(table, tuple(values)), values)

    def insert_for_id(self, table: str, /, **values: Any) -> int:
        return int(self.value(_insert_sql(table, tuple(values)) + " RETURNING id", **values))

    def update(self, table: str, row_id: int, /, **values: Any) -> None:
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = :id", id=row_id, **values)

    def lock(self, name: str) -> None:
        """Until commit, keeps out every other writer that asks for this name, on any server."""
        if self.is_postgresql:
            self.run("SELECT pg_advisory_xact_lock(:key)", key=zlib.crc32(name.encode()))

    def _execute(self, sql: str, parameters: Mapping[str, Any]) -> Any:
        self.changes += not sql.startswith("SELECT")
        return self._cursor.execute(_for_driver(sql, self._dialect), parameters)


class _Shared(threading.local):
    """The transaction that this thread's writes are sharing, and what has spoilt it."""

    tx: Transaction | None = None
    fault: BaseException | None = None


class Database:
    """An SQLite file, given as a Path, or a PostgreSQL database, given as a URL."""

    def __init__(self, location: Path | str) -> None:
        self.path = location if isinstance(location, Path) else None
        self.engine = _sqlite_engine(location) if isinstance(location, Path) else _postgresql_engine(location)
        driver = self.engine.dialect.loaded_dbapi
        # That timeout, and a standby that is still read-only after a failover, come as InternalError.
        self._faults = (
            driver.OperationalError,
            driver.InterfaceError,
            driver.InternalError,
            sa.exc.TimeoutError,
        )
        # Queueing here wakes the next writer at once; SQLite's own busy handler sleeps between tries.
        self._writer_turn = threading.Lock()
        self._shared = _Shared()
        self.last_write_failed = False

    def write(self) -> AbstractContextManager[Transaction]:
        """A transaction that is durable when the block ends. Never call a network inside it."""
        return self._part_of(self._shared.tx) if self._shared.tx else self._own_write()

    @contextmanager
    def together(self) -> Iterator[None]:
        """This thread's writes share one commit, when this block ends. Acknowledge none of them before."""
        with self._own_write() as tx:
            if tx.is_postgresql:
                # These writes lock sessions in no set order. Giving up before PostgreSQL looks for a
                # deadlock, at 1 s, makes them the ones to try again, and never a researcher's command.
                tx.value("SELECT set_config('lock_timeout', '500ms', true)")
            self._shared.tx, self._shared.fault = tx, None
            try:
                yield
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
            if tx.changes != changes or isinstance(error, self.engine.dialect.loaded_dbapi.Error):
                self._shared.fault = error
            if isinstance(error, self._faults):
                raise _unavailable(error) from error
            raise

    @contextmanager
    def _own_write(self) -> Iterator[Transaction]:
        try:
            with self._turn(), self._transaction("BEGIN IMMEDIATE" if self.path else _BEGIN_WRITING) as tx:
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
        return self._transaction("BEGIN" if self.path else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        connection = None
        try:
            connection = self.engine.raw_connection()
            # While a cursor lives, even a closed SQLite connection keeps its lock.
            with closing(connection.cursor()) as cursor:
                cursor.execute(begin)
                yield Transaction(cursor, self.engine.dialect)
                cursor.execute("COMMIT")
        except self._faults as error:
            if connection is not None:
                connection.invalidate()
            raise _unavailable(error) from error
        finally:
            if connection is not None:
                connection.close()  # the pool rolls back whatever was not committed


def _unavailable(error: BaseException) -> StoreUnavailable:
    cause = str(error).strip().partition("\n")[0]
    return StoreUnavailable(f"The database cannot be used right now: {cause}")


def _sqlite_engine(path: Path) -> sa.Engine:
    if not path.exists():
        path.touch(mode=0o600)  # it will hold tokens and recruiters' ids; SQLite gives its log the same mode

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False)
        try:
            connection.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON"
            )
            connection.execute("PRAGMA secure_delete=ON")  # what `forget` erases must not linger in the file
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    return sa.create_engine(
        "sqlite://",
        creator=connect,
        paramstyle="named",
        poolclass=sa.QueuePool,
        pool_use_lifo=True,
        max_overflow=-1,
    )


def _postgresql_engine(url: str) -> sa.Engine:
    options = f"-c synchronous_commit=on -c lock_timeout={LOCK_WAIT_S}s"
    return sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        connect_args={
            "autocommit": True,
            "connect_timeout": LOCK_WAIT_S,
            "options": options,
            "keepalives_idle": 2 * LOCK_WAIT_S,  # so that no thread waits on a database that has vanished
            "keepalives_interval": LOCK_WAIT_S,
            "tcp_user_timeout": 30_000,
        },
        pool_size=16,
        pool_timeout=LOCK_WAIT_S,
        pool_use_lifo=True,
    )


@lru_cache(maxsize=1024)
def _for_driver(sql: str, dialect: sa.Dialect) -> str:
    return str(sa.text(sql).compile(dialect=dialect))


@lru_cache(maxsize=256)
def _insert_sql(table: str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"
