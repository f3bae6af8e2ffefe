"""The only queries that delete people's data or blot it out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import (
    actions,
    claims,
    closings,
    events,
    identities,
    participants,
    postings,
    roster,
    sessions,
    trials,
)
from attention_mnist.core.store.transaction import Transaction

Field = Literal["feedback", "answers", "excluded_reason", "reason", "description"]
_TYPED: dict[Field, sa.Table] = {
    "feedback": sessions,
    "answers": sessions,
    "excluded_reason": sessions,
    "reason": actions,
    "description": closings,
}


class Typed(NamedTuple):
    """Something that a participant or a researcher wrote."""

    field: Field
    id: int
    text: str


def typed_texts(tx: Transaction) -> list[Typed]:
    return [
        Typed(field, *row)
        for field, table in _TYPED.items()
        for row in tx.tuples(sa.select(*table.primary_key, table.c[field]).where(table.c[field] != ""))
    ]


def retype(tx: Transaction, typed: Typed, text: str) -> None:
    """Unless it has changed since it was read."""
    table = _TYPED[typed.field]
    [key] = table.primary_key
    tx.update_where(table, {key.name: typed.id, typed.field: typed.text}, **{typed.field: text})


def erase_trials(tx: Transaction, session_id: int) -> None:
    """The task must have erased their steps."""
    for table in (events, trials):
        tx.delete(table, session_id=session_id)


def erase_reasons(tx: Transaction, subjects: Iterable[str]) -> None:
    for subject in subjects:
        tx.update_where(actions, {"subject": subject}, reason="")


def erase_identity(tx: Transaction, session_id: int) -> None:
    tx.delete(identities, session_id=session_id)


def rename_participant(tx: Transaction, participant_id: int, pseudonym: str) -> None:
    tx.update(participants, participant_id, pseudonym=pseudonym)


def erase_matches(tx: Transaction, batch_id: int) -> None:
    """All that could match a batch's sessions with a marketplace's submissions, or with names."""
    tx.update_where(claims, {"batch_id": batch_id}, digest=None)
    tx.delete(roster, batch_id=batch_id)
    tx.delete(postings, batch_id=batch_id)  # some are named after a claim's hash
    code = "erased-" + sa.cast(sessions.c.id, sa.Text)
    tx.run(sessions.update().where(sessions.c.batch_id == batch_id).values(completion_code=code))
