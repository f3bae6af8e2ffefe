"""Clears what SQLite's files still hold of erased rows."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from attention_mnist.core.store.database import LOCK_WAIT_S, Database, StoreUnavailable
from attention_mnist.core.store.facts import drop_fact, get_fact, set_fact
from attention_mnist.core.store.transaction import Transaction

_FACT, _REWRITTEN = "remnants", "rewritten"


def note_remnants(tx: Transaction) -> None:
    """Call it in the transaction that erases, so that a killed command leaves word of the rest."""
    if not tx.is_postgresql:
        set_fact(tx, _FACT, "erased")


def has_remnants(database: Database) -> bool:
    with database.read() as tx:
        return get_fact(tx, _FACT) is not None


def rewrite_file(database: Database) -> None:
    """SQLite overwrites an erased row, but not the stale copies that splitting a page once left of it."""
    if database.path and has_remnants(database):
        try:
            with _connection(database.path, LOCK_WAIT_S) as connection:
                connection.executescript("PRAGMA secure_delete=ON; PRAGMA wal_autocheckpoint=0; VACUUM")
        except sqlite3.OperationalError as error:
            raise StoreUnavailable(
                f"The erased bytes are still on the disk ({error}). Run this again."
            ) from error
        with database.write() as tx:
            set_fact(tx, _FACT, _REWRITTEN)


def clear_remnants(database: Database, *, patience_s: float = 0) -> bool:
    """Follows `rewrite_file`. False while a reader keeps the old pages in use."""
    with database.read() as tx:
        if (noted := get_fact(tx, _FACT)) != _REWRITTEN:
            return noted is None
    give_up_s = time.monotonic() + patience_s
    while database.path and not _empty_log(database.path):
        if time.monotonic() > give_up_s:
            return False
        time.sleep(0.1)
    with database.write() as tx:
        drop_fact(tx, _FACT, value=_REWRITTEN)
    return True


def _empty_log(path: Path) -> bool:
    """Writes the new pages over the old ones. It waits only briefly, since writers wait behind it."""
    with suppress(sqlite3.OperationalError), _connection(path, 0.05) as connection:
        [(busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return not busy
    return False


def _connection(path: Path, wait_s: float) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=wait_s))
