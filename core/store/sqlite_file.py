"""An SQLite database as files on a disk, which a person may move, replace or overwrite while they are open.

SQLite notices none of that, and would go on committing to a file that nobody will read again. A moved or
replaced file is known by its inode. One that was overwritten in place is known by a serial number in its
header, which is raised once between checkpoints and so never goes back.
"""

import os
import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

_LONGEST_LOG_BYTES = 4 * 2**20  # about where SQLite itself would checkpoint
_MOST_SERIALS_BEHIND = 8  # the file is one behind its log, but others may commit while we read the two

DISPLACED = (
    "The database file was moved, replaced or deleted while in use, so nothing more is stored. "
    "Stop this command, and start it again on the study's folder."
)
_OVERWRITTEN = (
    "The database file was overwritten while in use, so nothing more is stored. "
    "Stop this command, and put a backup in place with `attention-mnist restore`."
)
_LOG_DISPLACED = (
    "The database's -wal file was moved, replaced or deleted while in use, so nothing more is stored. "
    "Stop this command with Ctrl+C or SIGTERM, which saves what that file held, and start it again."
)


class _Connection(sqlite3.Connection):
    log_inode: tuple[int, int] | None


class SqliteFile:
    def __init__(self, path: Path, wait_s: float) -> None:
        with suppress(FileExistsError):
            # It will hold tokens and recruiters' ids. SQLite gives its log the same mode.
            path.touch(mode=0o600, exist_ok=False)
        self._uri, self._wait_s = path.absolute().as_uri(), wait_s
        self._path = str(path.absolute())
        self._log = f"{path.resolve()}-wal"
        self._inode = _inode(_stat(self._path))
        self._seen: tuple[tuple[int, int], int] | None = None  # the file's size and time, and its serial
        self._lasting_problem: str | None = None
        self._checkpoint_due = False
        self.engine = sa.create_engine(
            "sqlite://",
            creator=self._connect,
            paramstyle="named",
            poolclass=sa.QueuePool,
            pool_use_lifo=True,
            max_overflow=-1,
        )

    def problem(self, connection: Any) -> str | None:
        """Why this connection is no longer on the files at our path. It usually costs two `stat` calls."""
        file = _stat(self._path)
        if file is None or _inode(file) != self._inode:
            return DISPLACED  # which passes if the folder is put back
        log = _stat(self._log)
        if _inode(log) != connection.log_inode:
            self._lasting_problem = self._lasting_problem or _LOG_DISPLACED
        elif not self._follows_on(connection, (file.st_size, file.st_mtime_ns)):
            self._lasting_problem = _OVERWRITTEN
        self._checkpoint_due = bool(log and log.st_size > _LONGEST_LOG_BYTES)
        return self._lasting_problem

    def checkpoint_if_due(self, connection: Any) -> None:
        """Holds the write lock meanwhile, which SQLite's automatic checkpoint does not.

        Before 3.51.3, a commit during another process's checkpoint could corrupt the database.
        """
        if self._checkpoint_due or not self._serial:  # the first serial must reach the file to guard it
            connection.execute("BEGIN IMMEDIATE")
            with suppress(sqlite3.OperationalError), closing(self.engine.raw_connection()) as other:
                other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()  # on a full disk the log stays
            connection.execute("ROLLBACK")

    def raise_serial(self, connection: Any) -> None:
        """Call it before a commit, so that a log with changes is always ahead of the file."""
        if (serial := _serial_of(connection)) == self._serial:
            connection.execute(f"PRAGMA user_version = {(serial or secrets.randbits(30)) + 1}")

    @property
    def _serial(self) -> int:
        return self._seen[1] if self._seen else 0

    def _follows_on(self, connection: Any, stamp: tuple[int, int]) -> bool:
        """Whether a checkpoint, ours or another program's, explains what has happened to the file."""
        seen = self._seen
        if seen and seen[0] == stamp:
            return True
        try:
            # This reads the file without its log. Closing a plain `open` would drop our locks on it.
            with closing(sqlite3.connect(f"{self._uri}?immutable=1", uri=True)) as file:
                file.execute("PRAGMA writable_schema=ON")  # in mid-checkpoint the header overstates the size
                serial = _serial_of(file)
        except sqlite3.DatabaseError as error:
            if seen and error.sqlite_errorname == "SQLITE_NOTADB":
                return False
            raise
        follows = (
            seen is None
            or serial == seen[1]
            or (serial > seen[1] and 0 <= _serial_of(connection) - serial <= _MOST_SERIALS_BEHIND)
        )
        if follows:
            self._seen = stamp, serial
        return follows

    def _connect(self) -> sqlite3.Connection:
        if _inode(_stat(self._path)) != self._inode:
            raise sqlite3.OperationalError(DISPLACED)
        connection = sqlite3.connect(
            f"{self._uri}?mode=rw",
            uri=True,
            timeout=self._wait_s,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
        )
        try:
            connection.executescript(
                "PRAGMA fullfsync=ON;"  # macOS's plain fsync leaves the data in the drive's cache
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;"
                "PRAGMA secure_delete=ON;"  # what `forget` erases must not linger in the file
                f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={_LONGEST_LOG_BYTES}"
            )
            _serial_of(connection)  # the first read opens the log
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damage
            connection.close()
            raise sqlite3.DatabaseError("its list of tables is garbled") from error
        except sqlite3.Error:
            connection.close()
            raise
        connection.log_inode = _inode(_stat(self._log))
        return connection


def files_of(path: Path) -> list[Path]:
    """Those that exist of the database, its log and the log's index."""
    return [file for end in ("", "-wal", "-shm") if (file := path.with_name(path.name + end)).exists()]


def clear_serial(path: Path) -> None:
    """For a copy, so that it is noticed if it is ever written over its original."""
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 0")


def is_in_use(path: Path) -> bool:
    """Whether any program has it open. If none has, this also folds a leftover log into the file."""
    if not path.exists() or not path.stat().st_size:  # SQLite would delete the log of an empty file
        return False
    with closing(sqlite3.connect(path, timeout=1)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def _serial_of(connection: Any) -> int:
    [(serial,)] = connection.execute("PRAGMA user_version")
    return int(serial)


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116 - on the path of every click
    except OSError:
        return None


def _inode(file: os.stat_result | None) -> tuple[int, int] | None:
    return (file.st_dev, file.st_ino) if file else None
