"""Running totals for each batch, so that admitting someone never reads all who came before.

Triggers, made in migration 0012, add a line for every change to a session, a claim or a payment. They never
update a total, so no writer waits for another. The server sums the lines up every few seconds.
"""

from collections import Counter
from typing import Literal

import sqlalchemy as sa

from attention_mnist.core.store.tables import ledger, sessions, tallies
from attention_mnist.core.store.transaction import Transaction

# Sessions by outcome, claims that are "booked" or "holding" a place, and cents by state and purpose.
Subject = Literal["sessions", "claims", "cents"]

_KEY = (tallies.c.batch_id, tallies.c.subject, tallies.c.detail)
_TOTALS = (
    sa.select(tallies.c.detail, sa.func.sum(tallies.c.amount))
    .where(tallies.c.batch_id == sa.bindparam("batch_id"), tallies.c.subject == sa.bindparam("subject"))
    .group_by(tallies.c.detail)
)
_IN_PIECES = sa.select(*_KEY).group_by(*_KEY).having(sa.func.count() > 1).correlate(None)
_TAKE_PIECES = tallies.delete().where(sa.tuple_(*_KEY).in_(_IN_PIECES)).returning(*_KEY, tallies.c.amount)
_COUNTED_AFRESH = {
    "sessions": sa.select(sa.func.count()).select_from(sessions),
    "cents": sa.select(sa.func.sum(ledger.c.amount_cents + ledger.c.fee_cents)),
}


def tally(tx: Transaction, batch_id: int, subject: Subject) -> Counter[str]:
    rows = tx.tuples(_TOTALS, batch_id=batch_id, subject=subject)
    return Counter({detail: int(amount) for detail, amount in rows if amount})


def tallies_agree(tx: Transaction) -> bool:
    """They do not if the tables were copied without their triggers, or filled twice."""
    kept = sa.select(sa.func.sum(tallies.c.amount)).where(tallies.c.subject == sa.bindparam("subject"))
    return all(
        (tx.value(kept, subject=subject) or 0) == (tx.value(afresh) or 0)
        for subject, afresh in _COUNTED_AFRESH.items()
    )


def sum_up_tallies(tx: Transaction) -> None:
    """Leaves one line for each total, and changes none."""
    tx.lock("tallies")
    totals: Counter[tuple[int, str, str]] = Counter()
    for batch_id, subject, detail, amount in tx.tuples(_TAKE_PIECES):
        totals[batch_id, subject, detail] += amount
    for (batch_id, subject, detail), amount in totals.items():
        if amount:
            tx.insert(tallies, batch_id=batch_id, subject=subject, detail=detail, amount=amount)
