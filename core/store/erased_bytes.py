"""Clears what SQLite's files still hold of erased rows."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from attention_mnist.core.store.database import Database
from attention_mnist.core.store.facts import drop_fact, get_fact, set_fact
from attention_mnist.core.store.transaction import Transaction

_FACT = "remnants"


def note_remnants(tx: Transaction) -> None:
    """Call it in the transaction that erases, so that a killed command leaves word of the rest."""
    if not tx.is_postgresql:
        set_fact(tx, _FACT, repr(time.time()))


def has_remnants(database: Database) -> bool:
    with database.read() as tx:
        return get_fact(tx, _FACT) is not None


def clear_remnants(database: Database, *, patience_s: float = 0) -> bool:
    """False while a reader keeps the old pages in use."""
    with database.read() as tx:
        if (noted := get_fact(tx, _FACT)) is None:
            return True
    give_up_s = time.monotonic() + patience_s
    while database.path and not _empty_log(database.path):
        if time.monotonic() > give_up_s:
            return False
        time.sleep(0.1)
    with database.write() as tx:
        drop_fact(tx, _FACT, value=noted)
    return True


def _empty_log(path: Path) -> bool:
    """Writes the erased pages over the old ones. It waits only briefly, since writers wait behind it."""
    with closing(
        sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=0.05)
    ) as connection:
        try:
            [(busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:
            return False
    return not busy
