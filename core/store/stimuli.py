"""Stimuli, and how well each kind of session has covered them, by rules and condition."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sa

from attention_mnist.core.store.tables import coverage, sessions, stimuli, trials
from attention_mnist.core.store.transaction import Transaction, columns_for
from attention_mnist.core.store.trials import Standing


class Scope(NamedTuple):
    """Trials that count towards the same targets."""

    kind: str
    rules_key: str
    condition: str
    sets: tuple[str, ...] = ()  # those that the condition shows; empty for all


class StimulusRow(NamedTuple):
    id: int
    set_id: int
    set_name: str
    name: str
    label: str


class StimulusCoverage(NamedTuple):
    """Of one stimulus in one condition."""

    id: int
    set_id: int | None
    set_name: str
    name: str
    label: str
    condition: str
    usable: int
    wrong: int
    running: int
    failed: int
    unverified: int
    state: Literal["open", "covered", "capped", "retired"]

    @property
    def responses(self) -> int:
        """Those that count towards the target."""
        return self.usable + self.wrong

    @property
    def missed(self) -> int:
        return self.wrong + self.failed


# Retired on the dashboard, or no longer in any of the study's sets.
IS_RETIRED = (stimuli.c.retired == 1) | stimuli.c.set_id.is_(None)

_ID, _TARGET, _CAP = (sa.bindparam(name, type_=sa.Integer) for name in ("id", "target", "cap"))
_KIND, _RULES_KEY, _CONDITION = (sa.bindparam(f"of_{name}", type_=sa.Text) for name in Scope._fields[:3])
_OF_SCOPE = (
    (coverage.c.kind == _KIND) & (coverage.c.rules_key == _RULES_KEY) & (coverage.c.condition == _CONDITION)
)
# A stimulus has no row of counts until it is first given out.
_COUNTS = {name: sa.func.coalesce(coverage.c[name], 0) for name in get_args(Standing) if name != "void"}
_ALL = sa.select().select_from(
    stimuli.outerjoin(coverage, _OF_SCOPE & (coverage.c.stimulus_id == stimuli.c.id))
)
_IN_USE = _ALL.where(~IS_RETIRED)
_RESPONSES = _COUNTS["usable"] + _COUNTS["wrong"]
_STATE = sa.case(
    (IS_RETIRED, "retired"),
    (_RESPONSES >= _TARGET, "covered"),
    (_RESPONSES + _COUNTS["failed"] >= _CAP, "capped"),
    else_="open",
)
_WITH_STATE = _ALL.add_columns(
    *columns_for(StimulusCoverage, stimuli, condition=_CONDITION, state=_STATE, **_COUNTS)
)
_OF_PRESENT_SETS = _WITH_STATE.where(stimuli.c.set_id.is_not(None)).order_by(stimuli.c.id)
_OF_ONE = _WITH_STATE.where(stimuli.c.id == _ID)
_WANTED = _TARGET - _RESPONSES - _COUNTS["running"]
_ALLOWED = _CAP - _RESPONSES - _COUNTS["running"] - _COUNTS["failed"]
_OPEN = sa.case((_WANTED < _ALLOWED, _WANTED), else_=_ALLOWED)
_OPEN_SLOTS = _IN_USE.add_columns(sa.func.sum(_OPEN), sa.func.max(_OPEN)).where(_OPEN > 0)
_SEEN = (
    sa.select(trials.c.stimulus_id)
    .join_from(sessions, trials)
    .where(sessions.c.participant_id == _ID, trials.c.stimulus_id.is_not(None))
)
# The sets of two conditions may hold the same image, which is then two stimuli.
_SHOWN = stimuli.alias("shown")
_UNSEEN_IN_ANY_SET = stimuli.c.digest.not_in(sa.select(_SHOWN.c.digest).where(_SHOWN.c.id.in_(_SEEN)))


def _given(counts: Any) -> Any:
    return counts.usable + counts.wrong + counts.running + counts.unverified


_ANY = coverage.alias("any_condition")
_GIVEN_IN_ALL = sa.select(sa.func.coalesce(sa.func.sum(_given(_ANY.c)), 0)).where(
    _ANY.c.kind == _KIND, _ANY.c.rules_key == _RULES_KEY, _ANY.c.stimulus_id == stimuli.c.id
)
_USED_UP = _given(coverage.c) - coverage.c.unverified + coverage.c.failed >= _CAP
# Not a join: on a young study's statistics, PostgreSQL would compare every stimulus with every count.
_RANK = sa.select(_given(coverage.c) + sa.case((_USED_UP, 10**9), else_=0)).where(
    _OF_SCOPE, coverage.c.stimulus_id == stimuli.c.id
)
_RANKED = (
    sa.select(*columns_for(StimulusRow, stimuli))
    .where(~IS_RETIRED)
    .order_by(sa.func.coalesce(_RANK.scalar_subquery(), 0))
    .limit(1)
)
_LEAST_COVERED = _RANKED.where(stimuli.c.id.not_in(_SEEN)).order_by(sa.func.random())
_LEAST_COVERED_HERE = _RANKED.where(_UNSEEN_IN_ANY_SET).order_by(
    _GIVEN_IN_ALL.scalar_subquery().desc(), sa.func.random()
)
_SETS_IN_USE = sa.select(stimuli.c.set_id).distinct().where(stimuli.c.set_id.is_not(None))
_COUNT_IN_USE = sa.select(sa.func.count()).where(~IS_RETIRED)
_UNSEEN_BY_SET = (
    sa.select(stimuli.c.set_name, sa.func.count())
    .where(~IS_RETIRED, _UNSEEN_IN_ANY_SET)
    .group_by(stimuli.c.set_name)
)
_MOVE = (
    f"INSERT INTO coverage (kind, rules_key, condition, stimulus_id, {', '.join(_COUNTS)})"
    f" VALUES (:of_kind, :of_rules_key, :of_condition, :id, :{', :'.join(_COUNTS)})"
    " ON CONFLICT (kind, rules_key, stimulus_id, condition) DO UPDATE SET "
    + ", ".join(f"{name} = coverage.{name} + excluded.{name}" for name in _COUNTS)
)


def stimulus_row(tx: Transaction, stimulus_id: int) -> StimulusRow | None:
    return tx.first(
        StimulusRow, sa.select(*columns_for(StimulusRow, stimuli)).where(stimuli.c.id == stimulus_id)
    )


def set_retired(tx: Transaction, stimulus_id: int, retired: bool) -> None:
    tx.update(stimuli, stimulus_id, retired=int(retired))


def sets_in_use(tx: Transaction) -> list[int]:
    return tx.column(_SETS_IN_USE)


def count_in_use(tx: Transaction) -> int:
    return int(tx.value(_COUNT_IN_USE))


def unseen_by_set(tx: Transaction, participant_id: int = 0) -> dict[str, int]:
    """How many stimuli this participant, or else a newcomer, can still be given."""
    return dict(tx.tuples(_UNSEEN_BY_SET, id=participant_id))


def coverage_rows(tx: Transaction, scope: Scope, *, target: int, cap: int) -> list[StimulusCoverage]:
    rows = _of_sets(_OF_PRESENT_SETS, scope.sets)
    return tx.rows(StimulusCoverage, rows, target=target, cap=cap, **_bound(scope))


def coverage_row(
    tx: Transaction, scope: Scope, stimulus_id: int, *, target: int, cap: int
) -> StimulusCoverage | None:
    row = _of_sets(_OF_ONE, scope.sets)
    return tx.first(StimulusCoverage, row, id=stimulus_id, target=target, cap=cap, **_bound(scope))


def open_slots(tx: Transaction, scope: Scope, *, target: int, cap: int) -> tuple[int, int]:
    """Responses still wanted if every running trial turns out to count: in all, and most for one stimulus."""
    slots = _of_sets(_OPEN_SLOTS, scope.sets)
    [(in_all, most_for_one)] = tx.tuples(slots, target=target, cap=cap, **_bound(scope))
    return in_all or 0, most_for_one or 0


def least_covered(tx: Transaction, scope: Scope, participant_id: int, *, cap: int) -> StimulusRow | None:
    """One of the least covered that this participant has not had, at random.

    A stimulus at its cap comes last rather than never, so that whoever is admitted can finish. Among equals,
    those that other conditions have had come first, so that conditions share their images from the start.
    """
    tx.lock("coverage")
    first = _of_sets(_LEAST_COVERED_HERE if scope.condition else _LEAST_COVERED, scope.sets)
    return tx.first(StimulusRow, first, id=participant_id, cap=cap, **_bound(scope))


def move_count(tx: Transaction, scope: Scope, stimulus_id: int, old: Standing, new: Standing) -> None:
    if old == new:
        return
    tx.lock("coverage")  # always before any coverage row, so that writers cannot deadlock
    changes = {name: (name == new) - (name == old) for name in _COUNTS}
    tx.run(_MOVE, id=stimulus_id, **changes, **_bound(scope))


def _bound(scope: Scope) -> dict[str, str]:
    return {"of_kind": scope.kind, "of_rules_key": scope.rules_key, "of_condition": scope.condition}


@lru_cache(maxsize=256)
def _of_sets(select: sa.Select[Any], sets: tuple[str, ...]) -> sa.Select[Any]:
    return select.where(sa.or_(*(stimuli.c.set_name == name for name in sets))) if sets else select
