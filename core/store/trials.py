"""Trials of any task, and the outages that give them time back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import outages, sessions, trials
from attention_mnist.core.store.transaction import Transaction, columns_for, locking

# "wrong" is only in experiments, where a complete trial with a wrong last choice counts towards the target.
Standing = Literal["running", "usable", "wrong", "failed", "unverified", "void"]


@dataclass
class TrialRow:
    id: int
    number: int
    set_id: int
    stimulus: str
    label: str
    rules: str  # JSON
    status: str
    score: float
    started_at_s: float
    deadline_at_s: float
    painted_at_s: float | None
    condition: str
    stimulus_id: int | None  # none for practice
    right_at_end: bool
    standing: Standing
    # Of its session:
    batch_id: int
    trials_planned: int


class Result(NamedTuple):
    """What a trial came to, as its task judges it."""

    length: int  # how many answers it had
    score: float
    right_at_end: bool


_ID = sa.bindparam("id", type_=sa.Integer)
_NUMBERED = trials.c.number == sa.bindparam("number")
_ROWS = sa.select(*columns_for(TrialRow, trials, sessions)).join_from(sessions, trials)
_BY_NUMBER = _ROWS.where(sessions.c.id == _ID, _NUMBERED)
_OF_SESSION = _ROWS.where(sessions.c.id == _ID)
_LATEST = _OF_SESSION.order_by(trials.c.number.desc()).limit(1)
_LOCKED = locking(_ROWS.where(sessions.c.token == sa.bindparam("token"), _NUMBERED))
_EXCUSE = (
    trials.update()
    .where(
        trials.c.session_id == sa.bindparam("session"),
        trials.c.number == sa.bindparam("trial"),
        (trials.c.status == "timed_out") | (trials.c.status == "abandoned"),
        trials.c.ended_at_s > trials.c.deadline_at_s,
    )
    .values(status="interrupted")
)
_OUTAGES = sa.select(sa.func.count()).where(
    outages.c.started_at_s < sa.bindparam("end_s"), outages.c.ended_at_s > sa.bindparam("start_s")
)


def trial_row(tx: Transaction, session_id: int, number: int) -> TrialRow | None:
    return tx.first(TrialRow, _BY_NUMBER, id=session_id, number=number)


def latest_trial_row(tx: Transaction, session_id: int) -> TrialRow | None:
    return tx.first(TrialRow, _LATEST, id=session_id)


def locked_trial_row(tx: Transaction, token: str, number: int) -> TrialRow | None:
    """Its session is locked too."""
    return tx.first(TrialRow, _LOCKED, token=token, number=number)


def lock_trials_ahead(tx: Transaction, wanted: Iterable[tuple[str, int]]) -> list[TrialRow]:
    """For `locked_trial_row` with each of these tokens and numbers."""
    rows = tx.read_ahead(_LOCKED, [{"token": token, "number": number} for token, number in wanted])
    return [TrialRow(*row) for row in rows]


def trial_rows(tx: Transaction, session_id: int) -> list[TrialRow]:
    return tx.rows(TrialRow, _OF_SESSION, id=session_id)


def insert_trial(tx: Transaction, **columns: Any) -> int:
    return tx.insert_for_id(trials, **columns)


def update_trial(tx: Transaction, trial_id: int, **columns: Any) -> None:
    tx.update(trials, trial_id, **columns)


def excuse_missed_deadline(tx: Transaction, session_id: int, number: int | None) -> bool:
    """Marks the trial as interrupted, if it ended by running out of time."""
    return bool(tx.run(_EXCUSE, session=session_id, trial=number))


def give_back_outage(tx: Transaction, start_s: float, end_s: float) -> None:
    """Records it, and puts off every idle limit and deadline by what it took from them."""
    tx.insert(outages, started_at_s=start_s, ended_at_s=end_s)
    tx.run(
        sessions.update()
        .where(sessions.c.outcome.is_(None))
        .values(expires_at_s=sessions.c.expires_at_s + (end_s - start_s))
    )
    lost_from_s = sa.case((trials.c.started_at_s > start_s, trials.c.started_at_s), else_=start_s)
    tx.run(
        trials.update()
        .where(trials.c.status == "running", trials.c.deadline_at_s >= start_s, trials.c.started_at_s < end_s)
        .values(deadline_at_s=trials.c.deadline_at_s + end_s - lost_from_s)
    )


def outage_between(tx: Transaction, start_s: float, end_s: float) -> bool:
    return bool(tx.value(_OUTAGES, start_s=start_s, end_s=end_s))
