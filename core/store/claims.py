"""Claims, which join our sessions with a recruiter's submissions. They hold no recruiter's ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.tables import claims, sessions
from attention_mnist.core.store.tallies import tally
from attention_mnist.core.store.transaction import Transaction, columns_for

Status = Literal[
    "missing", "working", "submitted", "approved", "rejected", "returned", "timed_out", "screened_out"
]
Decision = Literal["approved", "rejected", "compensated"]
Problem = Literal[
    "never_submitted",
    "no_data",
    "timed_out",
    "stopped_early",
    "submitted_unfinished",
    "awaiting_return",
    "vanished",
    "submitted_late",
    "unconfirmed",
    "refused",
]

KEY_CHARS = 12


@dataclass(frozen=True)
class Claim:
    """One person's standing in a batch. The session's fields are None if there is only a submission."""

    id: int
    batch_id: int
    session_id: int | None
    digest: str | None
    status: Status
    return_requested: bool
    lapsed: bool
    decision: Decision | None
    kept_out: bool
    booked: bool
    holds_place: bool
    problem: Problem | None
    earned_cents: int
    outcome: Outcome | None
    trials_done: int | None
    trials_finished: int | None
    score: float | None
    provisional: bool | None
    started_at_s: float | None
    excluded_reason: str | None
    forgotten_at_s: float | None

    @property
    def name(self) -> str:
        return claim_name(self.id)

    @property
    def key(self) -> str:
        """Names the claim's payments at a marketplace. It is the same in every copy of the database."""
        return (self.digest or self.name)[:KEY_CHARS]

    @property
    def unproven(self) -> bool:
        """Nothing but the arrival's own word says that this is one of the recruiter's workers."""
        return bool(self.provisional) and self.status == "missing"


def claim_name(claim_id: int) -> str:
    return f"claim-{claim_id}"


class Work(NamedTuple):
    """Sessions that have earned the same."""

    outcome: Outcome | None
    trials_done: int
    trials_finished: int
    score: float
    sessions: int


_BATCH = sa.bindparam("batch_id", type_=sa.Integer)
_CLAIMS = (
    sa.select(*columns_for(Claim, claims, sessions))
    .select_from(claims.outerjoin(sessions))
    .order_by(claims.c.id)
)
_WITH_PROBLEMS = _CLAIMS.where(claims.c.problem.is_not(None))
_WORK = columns_for(Work, sessions, sessions=sa.func.count())
_UNBOOKED = (
    sa.select(*_WORK)
    .select_from(sessions.outerjoin(claims))
    .where(sessions.c.batch_id == _BATCH, sessions.c.provisional == 0, claims.c.booked.is_distinct_from(1))
    .group_by(*_WORK[:-1])
)
_COUNT = sa.select(sa.func.count()).where(claims.c.batch_id == _BATCH)
_WAITING = _COUNT.where(claims.c.holds_place == 0, claims.c.status.in_(("working", "submitted")))


def find_claims(tx: Transaction, **equal: Any) -> list[Claim]:
    return tx.find(Claim, _CLAIMS, **equal)


def find_claim(tx: Transaction, **equal: Any) -> Claim | None:
    return next(iter(find_claims(tx, **equal)), None)


def get_claim(tx: Transaction, claim_id: int) -> Claim:
    return find_claims(tx, id=claim_id)[0]


def claims_with_problems(tx: Transaction, batch_id: int) -> list[Claim]:
    return tx.find(Claim, _WITH_PROBLEMS, batch_id=batch_id)


def unbooked_work(tx: Transaction, batch_id: int) -> list[Work]:
    """Of verified sessions whose pay the ledger does not hold yet."""
    return tx.rows(Work, _UNBOOKED, batch_id=batch_id)


def most_unbooked(tx: Transaction, batch_id: int) -> int:
    """No fewer than the sessions of `unbooked_work`, without reading them."""
    return tally(tx, batch_id, "sessions").total() - tally(tx, batch_id, "claims")["booked"]


def places_held(tx: Transaction, batch_id: int) -> int:
    return tally(tx, batch_id, "claims")["holding"]


def places_awaited(tx: Transaction, batch_id: int) -> int:
    """Those that someone has at the marketplace, at a cost that is not known yet."""
    return int(tx.value(_WAITING, batch_id=batch_id))


def insert_claim(
    tx: Transaction, batch_id: int, *, session_id: int | None = None, digest: str | None = None
) -> int:
    return tx.insert_for_id(claims, batch_id=batch_id, session_id=session_id, digest=digest, status="missing")


def update_claim(tx: Transaction, claim_id: int, **columns: Any) -> None:
    tx.update(claims, claim_id, **columns)


def save_statuses(tx: Transaction, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each has a batch_id and a digest, with the columns that a submission decides."""
    tx.upsert(claims, rows, key="digest", update=("status", "return_requested", "lapsed"))
