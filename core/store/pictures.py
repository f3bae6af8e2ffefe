"""The full-size pictures of every set that the study has served, one to a row."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from attention_mnist.core.stimuli.picture import Picture, digest_of
from attention_mnist.core.store.database import Database, StoreDamaged
from attention_mnist.core.store.tables import pictures
from attention_mnist.core.store.transaction import Transaction

_BYTES_AT_ONCE = 4 * 2**20
_CONTENT = sa.select(pictures.c.content).where(pictures.c.digest == sa.bindparam("digest"))


def store_pictures(database: Database, wanted: Iterable[Picture]) -> None:
    """Adds those that are missing, a few to a commit, so that no participant waits behind a large set."""
    with database.read() as tx:
        stored = set(stored_digests(tx))
    for rows in _batches(picture for picture in wanted if picture.digest not in stored):
        with database.write() as tx:
            tx.upsert(pictures, rows)


def stored_digests(tx: Transaction) -> list[str]:
    return tx.column(sa.select(pictures.c.digest))


def content_of(tx: Transaction, digest: str) -> bytes | None:
    content: bytes | None = tx.value(_CONTENT, digest=digest)
    return content


def stored_picture(database: Database, digest: str) -> bytes:
    with database.read_aside() as tx:
        content = content_of(tx, digest)
    if not isinstance(content, bytes) or digest_of(content) != digest:
        raise StoreDamaged(database.name, f"its picture {digest} cannot be read")
    return content


def _batches(new: Iterable[Picture]) -> Iterator[list[dict[str, str | bytes]]]:
    rows: list[dict[str, str | bytes]] = []
    for picture in new:
        rows.append({"digest": picture.digest, "content": picture.content()})
        if sum(len(row["content"]) for row in rows) > _BYTES_AT_ONCE:
            yield rows
            rows = []
    if rows:
        yield rows
