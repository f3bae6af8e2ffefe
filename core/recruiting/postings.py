"""What a batch has posted on its marketplace, such as HITs."""

from dataclasses import dataclass

from attention_mnist.core.store.database import Transaction


@dataclass(frozen=True)
class Posting:
    name: str
    places: int
    remote_id: str | None  # None until the marketplace is known to have it


def list_postings(tx: Transaction, batch_id: int, prefix: str) -> list[Posting]:
    rows = tx.tuples(
        "SELECT name, places, remote_id FROM postings WHERE batch_id = :id AND name LIKE :pattern",
        id=batch_id,
        pattern=f"{prefix}%",
    )
    return [Posting(*row) for row in sorted(rows)]


def save_posting(tx: Transaction, batch_id: int, posting: Posting) -> None:
    tx.run(
        "INSERT INTO postings (batch_id, name, places, remote_id) VALUES (:id, :name, :places, :remote_id)"
        " ON CONFLICT (batch_id, name) DO UPDATE"
        " SET places = excluded.places, remote_id = coalesce(excluded.remote_id, postings.remote_id)",
        id=batch_id,
        **vars(posting),
    )
