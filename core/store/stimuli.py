"""Stimuli, and how well each kind of session has covered them."""

from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa

from attention_mnist.core.store.tables import coverage, sessions, stimuli, trials
from attention_mnist.core.store.transaction import Transaction, columns_for
from attention_mnist.core.store.trials import Standing


class StimulusRow(NamedTuple):
    id: int
    set_id: int
    set_name: str
    name: str
    label: str


class StimulusCoverage(NamedTuple):
    id: int
    set_id: int | None
    set_name: str
    name: str
    label: str
    usable: int
    running: int
    failed: int
    unverified: int
    state: Literal["open", "covered", "capped", "retired"]


# Retired on the dashboard, or no longer in any of the study's sets.
IS_RETIRED = (stimuli.c.retired == 1) | stimuli.c.set_id.is_(None)

_ID, _TARGET, _CAP = (sa.bindparam(name, type_=sa.Integer) for name in ("id", "target", "cap"))
_OF_KIND = sa.select().join_from(coverage, stimuli).where(coverage.c.kind == sa.bindparam("kind"))
_IN_USE = _OF_KIND.where(~IS_RETIRED)
_STATE = sa.case(
    (IS_RETIRED, "retired"),
    (coverage.c.usable >= _TARGET, "covered"),
    (coverage.c.usable + coverage.c.failed >= _CAP, "capped"),
    else_="open",
)
_WITH_STATE = _OF_KIND.add_columns(*columns_for(StimulusCoverage, stimuli, coverage, state=_STATE))
_OF_PRESENT_SETS = _WITH_STATE.where(stimuli.c.set_id.is_not(None)).order_by(stimuli.c.id)
_OF_ONE = _WITH_STATE.where(stimuli.c.id == _ID)
_WANTED = _TARGET - coverage.c.usable - coverage.c.running
_ALLOWED = _CAP - coverage.c.usable - coverage.c.running - coverage.c.failed
_OPEN = sa.case((_WANTED < _ALLOWED, _WANTED), else_=_ALLOWED)
_OPEN_SLOTS = _IN_USE.add_columns(sa.func.sum(_OPEN), sa.func.max(_OPEN)).where(_OPEN > 0)
_SEEN = (
    sa.select(trials.c.stimulus_id)
    .join_from(sessions, trials)
    .where(sessions.c.participant_id == _ID, trials.c.stimulus_id.is_not(None))
)
_LEAST_COVERED = (
    _IN_USE.add_columns(*columns_for(StimulusRow, stimuli))
    .where(stimuli.c.id.not_in(_SEEN))
    .order_by(_ALLOWED <= 0, coverage.c.usable + coverage.c.running + coverage.c.unverified, sa.func.random())
    .limit(1)
)
_SETS_IN_USE = sa.select(stimuli.c.set_id).distinct().where(stimuli.c.set_id.is_not(None))
_COUNT_IN_USE = sa.select(sa.func.count()).where(~IS_RETIRED)
_COUNTS = [name for name in get_args(Standing) if name != "void"]
_MOVE = (
    coverage.update()
    .where(coverage.c.kind == sa.bindparam("of_kind"), coverage.c.stimulus_id == _ID)
    .values({name: coverage.c[name] + sa.bindparam(f"more_{name}") for name in _COUNTS})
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


def coverage_rows(tx: Transaction, kind: str, *, target: int, cap: int) -> list[StimulusCoverage]:
    return tx.rows(StimulusCoverage, _OF_PRESENT_SETS, kind=kind, target=target, cap=cap)


def coverage_row(
    tx: Transaction, kind: str, stimulus_id: int, *, target: int, cap: int
) -> StimulusCoverage | None:
    return tx.first(StimulusCoverage, _OF_ONE, kind=kind, id=stimulus_id, target=target, cap=cap)


def open_slots(tx: Transaction, kind: str, *, target: int, cap: int) -> tuple[int, int]:
    """Responses still wanted if every running trial turns out usable: in all, and most for one stimulus."""
    [(in_all, most_for_one)] = tx.tuples(_OPEN_SLOTS, kind=kind, target=target, cap=cap)
    return in_all or 0, most_for_one or 0


def least_covered(tx: Transaction, kind: str, participant_id: int, *, cap: int) -> StimulusRow | None:
    """One of the least covered that this participant has not had, at random.

    A stimulus at its cap comes last rather than never, so that whoever is admitted can finish.
    """
    tx.lock("coverage")
    return tx.first(StimulusRow, _LEAST_COVERED, kind=kind, id=participant_id, cap=cap)


def move_count(tx: Transaction, kind: str, stimulus_id: int, old: Standing, new: Standing) -> None:
    if old != new:
        tx.lock("coverage")  # always before any coverage row, so that writers cannot deadlock
        changes = {f"more_{name}": (name == new) - (name == old) for name in _COUNTS}
        tx.run(_MOVE, of_kind=kind, id=stimulus_id, **changes)
