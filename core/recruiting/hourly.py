"""How long sessions really take, and what that makes the pay per hour."""

from dataclasses import dataclass
from statistics import median

from attention_mnist.core.recruiting.batches import Kind
from attention_mnist.core.store.database import Transaction


@dataclass(frozen=True)
class HourlyPay:
    """Medians over finished sessions."""

    sessions: int
    median_minutes: float
    base_cents: float
    total_cents: float  # with the bonus


def hourly_pay(tx: Transaction, kind: Kind) -> HourlyPay | None:
    rows = tx.tuples(
        "SELECT (ended_at_s - started_at_s) / 3600, base_pay_cents, score * bonus_cents_per_point"
        " FROM sessions s JOIN batches b ON b.id = batch_id"
        " WHERE outcome = 'finished' AND s.kind = :kind AND ended_at_s > started_at_s AND trials_only = 0",
        kind=kind,
    )
    if not rows:
        return None
    return HourlyPay(
        sessions=len(rows),
        median_minutes=60 * median(hours for hours, _, _ in rows),
        base_cents=median(base / hours for hours, base, _ in rows),
        total_cents=median((base + bonus) / hours for hours, base, bonus in rows),
    )


def pilot_minutes(tx: Transaction, trials: int) -> float | None:
    """The median time of finished pilots, with their trials scaled to this many."""
    rows = tx.tuples(
        "SELECT s.ended_at_s - s.started_at_s, sum(t.ended_at_s - t.started_at_s), count(*)"
        " FROM sessions s JOIN trials t ON t.session_id = s.id"
        " WHERE s.kind = 'pilot' AND outcome = 'finished' AND number > 0 AND t.ended_at_s IS NOT NULL"
        " GROUP BY s.id"
    )
    seconds = [whole_s + trials_s * (trials / done - 1) for whole_s, trials_s, done in rows]
    return (median(seconds) / 60 or None) if seconds else None
