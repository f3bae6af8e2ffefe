"""The state of a study, by kind of session. It reads the database and calls no recruiter."""

from dataclasses import dataclass

from attention_mnist.core.fieldwork.rosters import states
from attention_mnist.core.payments.budget import Money, money
from attention_mnist.core.payments.hourly_pay import HourlyPay, hourly_pay
from attention_mnist.core.payments.problems import Attention, needing_attention
from attention_mnist.core.recruiting.batches import Batch, Terms, list_batches
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.sessions.condition_counts import ConditionCounts, count_conditions
from attention_mnist.core.sessions.counts import Counts, count
from attention_mnist.core.sessions.coverage import followed_terms, sessions_needed, stimulus_coverage, totals
from attention_mnist.core.sessions.eligibility import lacks_images
from attention_mnist.core.store.batches import KINDS, PAID_KINDS, Kind, places_taken
from attention_mnist.core.store.facts import is_entry_paused
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study


@dataclass(frozen=True)
class BatchSummary:
    id: int
    recruiter: str
    state: str
    places: int
    sessions: int  # those that hold a place
    unfinished: int | None  # people on its roster, if it has one


@dataclass(frozen=True)
class Coverage:
    stimuli: int
    target: int
    covered: int
    given_up: int
    given_up_stimuli: list[str]
    usable_responses: int  # all of them, as in an export
    beyond_target: int
    under_other_rules: int  # usable, but collected under rules or a design that have since changed
    sessions_needed: int


@dataclass(frozen=True)
class KindStatus(Counts):
    entry_paused: bool
    coverage: Coverage
    conditions: list[ConditionCounts]
    lacks_images: bool  # for the design, so that newcomers are turned away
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
    counts, terms = count(tx, kind), followed_terms(study, tx, kind)
    return KindStatus(
        **vars(counts),
        entry_paused=kind != "pilot" and is_entry_paused(tx),
        coverage=_coverage(study, tx, kind, terms, counts),
        conditions=count_conditions(study, tx, kind, terms),
        lacks_images=lacks_images(tx, terms),
        money=money(tx, study.settings.pay, kind) if kind in PAID_KINDS else None,
        hourly=hourly_pay(tx, kind),
        batches=[_summary(tx, batch) for batch in batches],
        attention=needing_attention(tx, kind),
    )


def _summary(tx: Transaction, batch: Batch) -> BatchSummary:
    unfinished = (
        sum(state not in PAID_IN_FULL for _, state in states(tx, batch)) if batch.has_roster else None
    )
    taken = places_taken(tx, batch.id)
    return BatchSummary(batch.id, batch.recruiter, _state(batch), batch.places, taken, unfinished)


def _coverage(study: Study, tx: Transaction, kind: Kind, terms: Terms, counts: Counts) -> Coverage:
    target = study.settings.coverage.target
    summed = totals(stimulus_coverage(study, tx, kind, terms), target)
    return Coverage(
        stimuli=summed.stimuli,
        target=target,
        covered=summed.covered,
        given_up=len(summed.given_up),
        given_up_stimuli=[each.name for each in summed.given_up],
        usable_responses=counts.usable_trials,
        beyond_target=summed.beyond_target,
        under_other_rules=counts.usable_trials - counts.usable_on_retired - summed.usable,
        sessions_needed=sessions_needed(study, tx, kind, terms),
    )


def _state(batch: Batch) -> str:
    if batch.is_over:
        return "sealed" if batch.is_sealed else "closed"
    if batch.status == "closed":
        return "closed" if batch.is_withdrawn else "closed, but maybe still on offer: run `stop`"
    if batch.details.get("paused"):
        return "paused"
    if batch.status == "open" and batch.details.get("limit") == 0:
        return "paused, because the budget has no room for another place"
    if batch.status == "open" and batch.on_marketplace and batch.details.get("published", 0) < batch.places:
        return "open, but not fully published: run `extend`"
    return batch.status
