"""Batches, what they have posted on marketplaces, and how many people have come to their doors."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sa

from attention_mnist.core.store.tables import arrivals, batches, postings
from attention_mnist.core.store.tallies import tally
from attention_mnist.core.store.transaction import Transaction, columns_for, locking

Kind = Literal["pilot", "simulated", "rehearsal", "live"]
KINDS: tuple[Kind, ...] = get_args(Kind)
PAID_KINDS: tuple[Kind, ...] = ("rehearsal", "live")
BatchStatus = Literal["draft", "open", "closed"]


class BatchRow(NamedTuple):
    id: int
    kind: Kind
    recruiter: str
    link_code: str
    status: BatchStatus
    places: int
    trials_only: int
    details: str
    task: str
    rules: str
    largest_score: float
    trials_per_session: int
    questions: str | None
    currency: str
    base_pay_cents: int
    bonus_cents_per_point: float
    pays_finished_trials: int
    design: str | None


@dataclass(frozen=True, order=True)
class Posting:
    """Something on a marketplace, such as a HIT."""

    name: str
    places: int
    remote_id: str | None  # None until the marketplace is known to have it


_ID = sa.bindparam("id", type_=sa.Integer)
_ALL = sa.select(*columns_for(BatchRow, batches)).order_by(batches.c.id)
_BY_ID = _ALL.where(batches.c.id == _ID)
_BY_LINK = _ALL.where(batches.c.link_code == sa.bindparam("link_code"))
_DETAILS = locking(sa.select(batches.c.details).where(batches.c.id == _ID))
_POSTINGS = sa.select(*columns_for(Posting, postings)).where(
    postings.c.batch_id == _ID, postings.c.name.like(sa.bindparam("pattern"))
)
_COUNT_ARRIVAL = {
    name: arrivals.update().where(arrivals.c.batch_id == _ID).values({name: arrivals.c[name] + 1})
    for name in ("visits", "declined", "turned_away")
}


def batch_rows(tx: Transaction) -> list[BatchRow]:
    return tx.rows(BatchRow, _ALL)


def batch_row(tx: Transaction, batch_id: int) -> BatchRow:
    return tx.rows(BatchRow, _BY_ID, id=batch_id)[0]


def keep_batches(tx: Transaction) -> None:
    """For a transaction that changes no batch, and so need read each only once."""
    tx.read_once(_BY_ID)


def batch_row_with_link(tx: Transaction, link_code: str) -> BatchRow | None:
    return tx.first(BatchRow, _BY_LINK, link_code=link_code)


def insert_batch(tx: Transaction, **columns: Any) -> int:
    return tx.insert_for_id(batches, **columns)


def update_batch(tx: Transaction, batch_id: int, **columns: Any) -> None:
    tx.update(batches, batch_id, **columns)


def update_details(tx: Transaction, batch_id: int, **changes: Any) -> None:
    update_batch(tx, batch_id, details=json.dumps(json.loads(tx.value(_DETAILS, id=batch_id)) | changes))


def move_status(tx: Transaction, batch_id: int, status: BatchStatus, *was: BatchStatus) -> bool:
    """False if it was in none of those states."""
    return bool(
        tx.run(
            batches.update().where(batches.c.id == batch_id, batches.c.status.in_(was)).values(status=status)
        )
    )


def grow_places(tx: Transaction, batch_id: int, places: int) -> None:
    tx.run(batches.update().where(batches.c.id == batch_id, batches.c.places < places).values(places=places))


def places_taken(tx: Transaction, batch_id: int) -> int:
    """Whoever vanishes gives their place back, even if they are owed something."""
    by_outcome = tally(tx, batch_id, "sessions")
    return by_outcome.total() - by_outcome["vanished"]


def under_way(tx: Transaction, batch_id: int) -> int:
    return tally(tx, batch_id, "sessions")[""]


def count_arrival(tx: Transaction, batch_id: int, what: Literal["visits", "declined", "turned_away"]) -> None:
    tx.upsert(arrivals, [{"batch_id": batch_id, "visits": 0}])
    tx.run(_COUNT_ARRIVAL[what], id=batch_id)


def list_postings(tx: Transaction, batch_id: int, prefix: str) -> list[Posting]:
    return sorted(tx.rows(Posting, _POSTINGS, id=batch_id, pattern=f"{prefix}%"))


def save_posting(tx: Transaction, batch_id: int, posting: Posting) -> None:
    """A remote id that is known already stays."""
    update = ["places", "remote_id"] if posting.remote_id else ["places"]
    tx.upsert(postings, [{"batch_id": batch_id, **vars(posting)}], update=update)
