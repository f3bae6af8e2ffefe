"""How long finished sessions and their trials took."""

from typing import NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.tables import batches, outages, sessions, trials
from attention_mnist.core.store.transaction import Transaction, columns_for


class PaidTime(NamedTuple):
    seconds: float
    base_pay_cents: int
    bonus_cents: float


class PilotTrial(NamedTuple):
    session_id: int
    joined_at_s: float
    left_at_s: float
    number: int
    status: str
    started_at_s: float
    ended_at_s: float


_FINISHED = sessions.c.outcome == "finished"
_SECONDS = sessions.c.ended_at_s - sessions.c.started_at_s


def paid_times(tx: Transaction, kind: Kind) -> list[PaidTime]:
    return tx.rows(
        PaidTime,
        sa.select(_SECONDS, batches.c.base_pay_cents, sessions.c.score * batches.c.bonus_cents_per_point)
        .join_from(sessions, batches)
        .where(_FINISHED, sessions.c.kind == kind, _SECONDS > 0, batches.c.trials_only == 0),
    )


def pilot_trials(tx: Transaction) -> list[PilotTrial]:
    ends = {"joined_at_s": sessions.c.started_at_s, "left_at_s": sessions.c.ended_at_s}
    return tx.rows(
        PilotTrial,
        sa.select(*columns_for(PilotTrial, trials, **ends))
        .join_from(sessions, trials)
        .where(_FINISHED, sessions.c.kind == "pilot", sessions.c.excluded_reason.is_(None))
        .where(trials.c.ended_at_s.is_not(None))
        .order_by(trials.c.session_id, trials.c.number),
    )


def outage_spans(tx: Transaction) -> list[tuple[float, float]]:
    return tx.tuples(sa.select(outages.c.started_at_s, outages.c.ended_at_s))
