"""Who each session was, for paying and erasing. Nothing that shows data reads this."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.tables import claims, identities, participants, roster, sessions
from attention_mnist.core.store.transaction import Transaction, columns_for


class Person(NamedTuple):
    session_id: int
    batch_id: int
    kind: Kind
    participant_id: int
    pseudonym: str
    completion_code: str
    recruiter: str | None  # these three are None for an open link, and once they are erased
    worker_id: str | None
    assignment_id: str | None
    name: str | None  # these three are None without a roster
    email: str | None
    student_id: str | None
    claim_id: int | None
    outcome: Outcome | None
    trials_done: int
    trials_finished: int
    score: float
    provisional: bool
    excluded_reason: str | None
    started_at_s: float
    ended_at_s: float | None
    withdrawn_at_s: float | None
    forgotten_at_s: float | None


_LISTED = (roster.c.worker_id == identities.c.worker_id) & (roster.c.batch_id == sessions.c.batch_id)
_PEOPLE = (
    sa.select(
        *columns_for(
            Person, sessions, participants, identities, roster, session_id=sessions.c.id, claim_id=claims.c.id
        )
    )
    .select_from(
        sessions.join(participants).outerjoin(identities).outerjoin(claims).outerjoin(roster, _LISTED)
    )
    .order_by(sessions.c.id)
)
_NAMES = (
    participants.c.pseudonym,
    sessions.c.completion_code,
    identities.c.worker_id,
    identities.c.assignment_id,
)
_CALLED = _PEOPLE.where(sa.or_(*(sa.func.lower(name) == sa.bindparam("who") for name in _NAMES)))


def find_people(tx: Transaction, **equal: Any) -> list[Person]:
    return tx.find(Person, _PEOPLE, **equal)


def people_called(tx: Transaction, who: str) -> list[Person]:
    """By pseudonym, completion code or one of a recruiter's ids, in either letter case."""
    return tx.rows(Person, _CALLED, who=who.strip().lower())


def session_count(tx: Transaction) -> int:
    return int(tx.value(sa.select(sa.func.count()).select_from(sessions)))


def set_participant(tx: Transaction, session_id: int, participant_id: int) -> None:
    tx.update(sessions, session_id, participant_id=participant_id)
