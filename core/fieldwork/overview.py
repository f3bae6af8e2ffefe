"""The state of a study, by kind of session. It reads the database and calls no recruiter."""

from collections import Counter
from dataclasses import dataclass

from attention_mnist.core.coverage import sessions_needed, stimulus_coverage
from attention_mnist.core.fieldwork.stopping import is_withdrawn
from attention_mnist.core.recruiting.attention import Attention, needing_attention
from attention_mnist.core.recruiting.batches import KINDS, PAID_KINDS, Batch, Kind, list_batches, places_taken
from attention_mnist.core.recruiting.budget import Money, money
from attention_mnist.core.recruiting.hourly import HourlyPay, hourly_pay
from attention_mnist.core.store.database import Transaction
from attention_mnist.core.study import Study


@dataclass(frozen=True)
class BatchSummary:
    id: int
    recruiter: str
    state: str
    places: int
    sessions: int


@dataclass(frozen=True)
class Coverage:
    stimuli: int
    target: int
    covered: int
    given_up: int
    usable_responses: int
    sessions_needed: int


@dataclass(frozen=True)
class KindStatus:
    sessions: dict[str, int]  # by outcome, or under_way
    provisional: int
    excluded: int
    coverage: Coverage
    money: Money | None
    hourly: HourlyPay | None
    batches: list[BatchSummary]
    attention: list[Attention]


def status(study: Study, *, kind: Kind | None = None) -> dict[Kind, KindStatus]:
    """The given kind, or each kind that has a batch."""
    with study.database.read() as tx:
        batches = list_batches(tx)
        kinds = [kind] if kind else [each for each in KINDS if any(batch.kind == each for batch in batches)]
        return {each: _kind_status(study, tx, each, [b for b in batches if b.kind == each]) for each in kinds}


def _kind_status(study: Study, tx: Transaction, kind: Kind, batches: list[Batch]) -> KindStatus:
    rows = tx.tuples(
        "SELECT coalesce(outcome, 'under_way'), count(*), sum(provisional), count(excluded_reason)"
        " FROM sessions WHERE kind = :kind GROUP BY 1 ORDER BY 2 DESC",
        kind=kind,
    )
    return KindStatus(
        sessions={outcome: count for outcome, count, _, _ in rows},
        provisional=sum(int(row[2]) for row in rows),
        excluded=sum(row[3] for row in rows),
        coverage=_coverage(study, tx, kind),
        money=money(tx, study.settings.pay, kind) if kind in PAID_KINDS else None,
        hourly=hourly_pay(tx, kind),
        batches=[
            BatchSummary(b.id, b.recruiter, _state(b), b.places, places_taken(tx, b.id)) for b in batches
        ],
        attention=needing_attention(tx, kind),
    )


def _coverage(study: Study, tx: Transaction, kind: Kind) -> Coverage:
    stimuli = [row for row in stimulus_coverage(study, tx, kind) if row["state"] != "retired"]
    states = Counter(row["state"] for row in stimuli)
    return Coverage(
        stimuli=len(stimuli),
        target=study.settings.coverage.target,
        covered=states["covered"],
        given_up=states["capped"],
        usable_responses=sum(row["usable"] for row in stimuli),
        sessions_needed=sessions_needed(study, tx, kind),
    )


def _state(batch: Batch) -> str:
    if batch.status == "closed":
        return "closed" if is_withdrawn(batch) else "closed, but maybe still on offer: run `stop`"
    if batch.details.get("paused"):
        return "paused"
    if batch.status == "open" and batch.on_marketplace and batch.details.get("published", 0) < batch.places:
        return "open, but not fully published: run `extend`"
    return batch.status
