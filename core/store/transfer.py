"""Copies a study's tables from one database to another, of either kind."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from attention_mnist.core.errors import UserError
from attention_mnist.core.store.columns import text
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.migrate import current_revision, migrate
from attention_mnist.core.store.pictures import content_of, stored_digests
from attention_mnist.core.store.tables import SCHEMA, pictures, tallies
from attention_mnist.core.store.transaction import Transaction

_ROWS_AT_ONCE = 2000
_REVISION = sa.Table("alembic_version", sa.MetaData(), text("version_num"))


def study_tables() -> list[sa.Table]:
    """Parents first. A real database may also hold other people's tables."""
    return [_REVISION, *SCHEMA.sorted_tables]


def copy_into_file(database: Database, path: Path) -> None:
    """Writes one snapshot to a new SQLite file, in the schema that it has, and holds up no writer."""
    if database.path:
        database.copy_to(path)
        return
    with closing(Database(path)) as copy:
        migrate(copy, up_to=current_revision(database))
        (schema := sa.MetaData()).reflect(copy.engine)
        tables = [pictures if table.name == pictures.name else table for table in schema.sorted_tables]
        with database.read() as source, copy.write() as target:
            copy_tables(source, target, tables)


def size_in_bytes(database: Database) -> int:
    with database.read() as tx:
        if not tx.is_postgresql:
            return int(tx.value("PRAGMA page_count") * tx.value("PRAGMA page_size"))
        ours = tx.tables() & set(SCHEMA.tables)
        return sum(tx.value("SELECT pg_total_relation_size(:name)", name=name) for name in ours)


def hold_writers(tx: Transaction, tables: Sequence[sa.Table]) -> None:
    """Until commit, however long that takes. SQLite's one writer needs nothing."""
    if tx.is_postgresql:
        tx.run("SET LOCAL idle_in_transaction_session_timeout = 0")
        tx.run(f"LOCK TABLE {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE")


def drop_tables(tx: Transaction, tables: Sequence[sa.Table]) -> None:
    for table in reversed(tables):
        tx.run(f"DROP TABLE IF EXISTS {table.name}")


def copy_tables(source: Transaction, target: Transaction, tables: Sequence[sa.Table]) -> int:
    """Replaces the target's rows, reads both sides again to compare them, and returns how many there are."""
    tables = [table for table in tables if table.name != tallies.name]  # the target's triggers fill it
    for table in reversed(tables):
        target.run(f"DELETE FROM {table.name}")
    for table in tables:
        if (
            table is pictures
        ):  # the driver would send them faster than PostgreSQL takes them, and hold the rest
            for digest, content in _rows(source, table):
                target.insert(table, digest=digest, content=content)
        else:
            target.insert_many(table.name, _columns(table), _rows(source, table))
        if target.is_postgresql and (key := table.autoincrement_column) is not None:
            target.value(
                f"SELECT setval(pg_get_serial_sequence(:table, :key), max({key.name})) FROM {table.name}",
                table=table.name,
                key=key.name,
            )
    total = 0
    for table in tables:
        count, _ = summary = _summary(source, table)
        if _summary(target, table) != summary:
            raise UserError(f"The copy of the table {table.name} differs from it, so it was not kept.")
        total += count
    return total


def _columns(table: sa.Table) -> list[str]:
    return [f'"{column.name}"' for column in table.columns]


def _rows(tx: Transaction, table: sa.Table) -> Iterator[tuple[Any, ...]]:
    if table is pictures:  # PostgreSQL would send them all at once
        yield from ((digest, content_of(tx, digest)) for digest in stored_digests(tx))
        return
    for chunk in tx.chunks(f"SELECT {', '.join(_columns(table))} FROM {table.name}", _ROWS_AT_ONCE):
        yield from chunk


def _summary(tx: Transaction, table: sa.Table) -> tuple[int, int]:
    """The count and a checksum that ignores order, since the two databases sort text differently."""
    count = checksum = 0
    for row in _rows(tx, table):
        count, checksum = count + 1, checksum + hash(row)
    return count, checksum
