"""How long sessions really take, and what that makes the pay per hour."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from statistics import fmean, median

from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.durations import PilotTrial, outage_spans, paid_times, pilot_trials
from attention_mnist.core.store.transaction import Transaction

LONGEST_PAUSE_S = 180  # of a pilot's instructions, rests and questions; the remainder is time away


@dataclass(frozen=True)
class HourlyPay:
    """Medians over finished sessions."""

    sessions: int
    median_minutes: float
    base_cents: float
    total_cents: float  # with the bonus


def hourly_pay(tx: Transaction, kind: Kind) -> HourlyPay | None:
    if not (rows := paid_times(tx, kind)):
        return None
    return HourlyPay(
        sessions=len(rows),
        median_minutes=median(row.seconds for row in rows) / 60,
        base_cents=3600 * median(row.base_pay_cents / row.seconds for row in rows),
        total_cents=3600 * median((row.base_pay_cents + row.bonus_cents) / row.seconds for row in rows),
    )


def pilot_minutes(tx: Transaction, trials: int) -> float | None:
    """The median time of finished pilots, with their trials scaled to this many."""
    rows, outages = pilot_trials(tx), outage_spans(tx)
    timed = (
        _working_s(list(played), trials, outages) for _, played in groupby(rows, attrgetter("session_id"))
    )
    seconds = [each for each in timed if each is not None]
    return (median(seconds) / 60 or None) if seconds else None


def _working_s(played: list[PilotTrial], trials: int, outages: list[tuple[float, float]]) -> float | None:
    """Researchers leave a pilot and come back the next day, which says nothing about a session's length."""
    taken_s = {t.number: _served_s(t, outages) for t in played if t.status == "complete"}
    practice_s = taken_s.pop(0, 0)
    if not taken_s:
        return None
    pause_starts = [played[0].joined_at_s, *(trial.ended_at_s for trial in played)]
    pause_ends = [*(trial.started_at_s for trial in played), played[0].left_at_s]
    pauses_s = sum(
        min(end - start, LONGEST_PAUSE_S) for start, end in zip(pause_starts, pause_ends, strict=True)
    )
    return float(pauses_s + practice_s + trials * fmean(taken_s.values()))


def _served_s(trial: PilotTrial, outages: list[tuple[float, float]]) -> float:
    """A trial's clock stands still while no server runs."""
    start_s, end_s = trial.started_at_s, trial.ended_at_s
    return float(
        end_s - start_s - sum(max(min(end_s, to_s) - max(start_s, from_s), 0) for from_s, to_s in outages)
    )
