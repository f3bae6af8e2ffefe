"""Counts of arrivals, sessions and trials, each for one kind of session."""

from typing import NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.listings import EVERYONE, SESSION_STATE
from attention_mnist.core.store.stimuli import IS_RETIRED
from attention_mnist.core.store.tables import arrivals, batches, coverage, sessions, stimuli, trials
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction

STEPS = ("Arrived", "Consented", "Practice", "Check", "First image", "Halfway", "Finished")


class SessionCount(NamedTuple):
    furthest: int  # a place in STEPS
    state: str
    sessions: int
    provisional: int
    excluded: int


class CoverageCount(NamedTuple):
    rules_key: str
    condition: str
    usable: int
    usable_on_retired: int
    wrong: int
    failed: int


class TrialCount(NamedTuple):
    rules_key: str
    condition: str
    status: str
    excluded: bool
    provisional: bool
    trials: int


def _total(column: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    return sa.func.coalesce(sa.func.sum(column), 0)


_KIND = sa.bindparam("kind", type_=sa.Text)
_STAGE = sa.func.coalesce(present.c.left_from, present.c.stage)
_FURTHEST = sa.case(
    (present.c.id.is_(None), 1),
    (present.c.outcome == "finished", 6),
    (2 * present.c.trials_done >= present.c.trials_planned, 5),
    ((present.c.trials_done > 0) | (_STAGE == "trial"), 4),
    ((_STAGE == "check") | (present.c.check_attempts > 0), 3),
    (_STAGE == "instructions", 1),
    else_=2,
)
_SESSIONS = (
    sa.select(_FURTHEST.label("furthest"), SESSION_STATE.label("state"), sa.func.count())
    .add_columns(_total(present.c.provisional), sa.func.count(present.c.excluded_reason))
    .select_from(EVERYONE)
    .where(sessions.c.kind == _KIND)
    .group_by("furthest", "state")
    .order_by("furthest", "state")  # or equal counts could change places from one reload to the next
)
_ARRIVALS = (
    sa.select(_total(arrivals.c.visits), _total(arrivals.c.declined), _total(arrivals.c.turned_away))
    .join_from(arrivals, batches)
    .where(batches.c.kind == _KIND)
)
_ON_RETIRED = sa.case((IS_RETIRED, coverage.c.usable), else_=0)
_COVERAGE = (
    sa.select(coverage.c.rules_key, coverage.c.condition)
    .add_columns(*map(_total, (coverage.c.usable, _ON_RETIRED, coverage.c.wrong, coverage.c.failed)))
    .join_from(coverage, stimuli)
    .where(coverage.c.kind == _KIND)
    .group_by(coverage.c.rules_key, coverage.c.condition)
)

_TRIALS = sa.select().join_from(present, trials).where(trials.c.number > 0)
_EXCLUDED = present.c.excluded_reason.is_not(None)
_SET_ASIDE = _EXCLUDED | (present.c.provisional == 1)
_GROUP = (batches.c.rules_key, trials.c.condition, trials.c.status, _EXCLUDED, present.c.provisional)
_GROUPED = _TRIALS.join_from(present, batches).add_columns(*_GROUP, sa.func.count()).group_by(*_GROUP)
_UNFINISHED = trials.c.status.in_(["running", "timed_out", "interrupted", "abandoned"])
_SET_ASIDE_IDS = sa.select(present.c.id).where(present.c.kind == _KIND, _SET_ASIDE).correlate(None)
_ODD_TRIALS = sa.union_all(  # each half has an index to go by
    _GROUPED.where(present.c.id.in_(_SET_ASIDE_IDS)),
    _GROUPED.where(present.c.kind == _KIND, ~_SET_ASIDE, _UNFINISHED),
)
_BY_KIND = _TRIALS.add_columns(present.c.kind, sa.func.count()).group_by("kind").order_by("kind")
_ANY = _TRIALS.add_columns(trials.c.id).where(present.c.kind == _KIND).limit(1)

_SINCE_S = sa.bindparam("since_s", type_=sa.Double)
_LATELY_HERE = sa.select(present.c.id).where(
    present.c.kind == _KIND, present.c.ended_at_s.is_(None) | (present.c.ended_at_s > _SINCE_S)
)
_LATELY_USABLE = sa.select(sa.func.count(), sa.func.min(trials.c.started_at_s)).where(
    (trials.c.standing == "usable") | (trials.c.standing == "wrong"),
    trials.c.ended_at_s > _SINCE_S,
    trials.c.session_id.in_(_LATELY_HERE),
)
_BUSY = sa.select(sessions.c.id).where(sessions.c.outcome.is_(None), sessions.c.kind != "pilot").limit(1)


def session_counts(tx: Transaction, kind: str) -> list[SessionCount]:
    return tx.rows(SessionCount, _SESSIONS, kind=kind)


def arrival_counts(tx: Transaction, kind: str) -> tuple[int, int, int]:
    """Visits, and those of them that declined and that were turned away."""
    return tx.tuples(_ARRIVALS, kind=kind)[0]


def coverage_counts(tx: Transaction, kind: str) -> list[CoverageCount]:
    return tx.rows(CoverageCount, _COVERAGE, kind=kind)


def odd_trial_counts(tx: Transaction, kind: str) -> list[TrialCount]:
    """The trials that are not complete, or whose session is excluded or provisional."""
    return tx.rows(TrialCount, _ODD_TRIALS, kind=kind)


def trials_by_kind(tx: Transaction) -> dict[str, int]:
    return dict(tx.tuples(_BY_KIND))


def has_trials(tx: Transaction, kind: str) -> bool:
    return bool(tx.value(_ANY, kind=kind))


def usable_since(tx: Transaction, kind: str, since_s: float) -> tuple[int, float]:
    """How many trials that count have ended since then, and when the first of them began."""
    [(count, first_s)] = tx.tuples(_LATELY_USABLE, kind=kind, since_s=since_s)
    return count, first_s or since_s


def is_anyone_taking_part(tx: Transaction) -> bool:
    """In any kind of session but a pilot."""
    return bool(tx.value(_BUSY))
