"""Finds damage in a study's database."""

from functools import partial

import sqlalchemy as sa

from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.database import Database, StoreDamaged
from attention_mnist.core.store.pictures import stored_picture
from attention_mnist.core.store.tables import stimulus_sets
from attention_mnist.core.store.transaction import Transaction


def require_whole(database: Database) -> None:
    """Reads every page, index, reference and stored image. The database must be migrated."""
    with database.read() as tx:
        if not tx.is_postgresql:
            if (report := tx.value("PRAGMA integrity_check(1)")) != "ok":
                raise StoreDamaged(database.name, report.splitlines()[-1])
            if table := tx.value("PRAGMA foreign_key_check"):
                raise StoreDamaged(database.name, f"rows of {table} refer to rows that are gone")
        digests = set()
        for (set_id,) in tx.tuples(sa.select(stimulus_sets.c.id)):
            digests |= {picture.digest for picture in load_stored_set(database, tx, set_id).pictures}
        for digest in digests:
            stored_picture(database, digest)


def syncs_to_disk(tx: Transaction) -> bool:
    return not tx.is_postgresql or tx.value("SHOW fsync") == "on"


def load_stored_set(database: Database, tx: Transaction, set_id: int) -> StimulusSet:
    content = tx.value(sa.select(stimulus_sets.c.content).where(stimulus_sets.c.id == set_id))
    try:
        return StimulusSet.from_bytes(content, partial(stored_picture, database))
    except Exception as error:  # zipfile, zlib and numpy each have their own
        raise StoreDamaged(database.name, f"its stimulus set {set_id} cannot be read") from error
