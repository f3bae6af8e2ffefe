"""The click task's episodes, as the quality flags read them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import batches, choices, clicks, closings, trials
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction, columns_for


class CompleteTrial(NamedTuple):
    id: int
    session_id: int
    set_id: int
    rules: str
    stimulus: str
    episodes: int
    elapsed_s: float
    description: str | None


class ClickSummary(NamedTuple):
    """A row of `click_summaries`."""

    session_id: int
    trial_id: int
    episodes: int
    cells: str
    inexact_episodes: str


_COMPLETE = (
    sa.select()
    .join_from(present, trials)
    .where(present.c.id.in_(sa.bindparam("ids", expanding=True)), trials.c.number > 0)
    # Adding nothing keeps SQLite off the index by status, through which it would read every trial.
    .where(trials.c.status + "" == "complete")
    .order_by(present.c.id, trials.c.number)
)
_LENGTH = sa.select(sa.func.coalesce(sa.func.max(clicks.c.episode), 0)).where(
    clicks.c.trial_id == trials.c.id
)
_ELAPSED_S = trials.c.ended_at_s - trials.c.started_at_s
_COMPLETE_TRIALS = (
    _COMPLETE.outerjoin_from(trials, closings)
    .add_columns(
        *columns_for(
            CompleteTrial, trials, closings, episodes=_LENGTH.scalar_subquery(), elapsed_s=_ELAPSED_S
        )
    )
    .where(sa.select(batches.c.task).where(batches.c.id == present.c.batch_id).scalar_subquery() == "clicks")
)
_PLAYED = _COMPLETE.join_from(trials, clicks).outerjoin_from(clicks, choices).order_by(clicks.c.episode)
_PLAYED = _PLAYED.add_columns(
    *clicks.c["row", "col"],
    choices.c.classes,
    *clicks.c["duration_s", "clicked_at_s"],
    sa.func.coalesce(clicks.c.pointer, ""),
    *clicks.c["pointer_moves", "trusted"],
)
PLAYED_TYPES = [  # of those columns, for numpy
    ("row", "i8"),
    ("col", "i8"),
    ("classes", "O"),
    ("duration_s", "f8"),
    ("clicked_at_s", "f8"),
    ("pointer", "O"),
    ("pointer_moves", "f8"),
    ("trusted", "f8"),
]


def complete_trials(tx: Transaction, session_ids: Sequence[int]) -> list[CompleteTrial]:
    """Those of the click task, without practice."""
    return tx.rows(CompleteTrial, _COMPLETE_TRIALS, ids=session_ids)


def played_episodes(tx: Transaction, session_ids: Sequence[int]) -> list[tuple[Any, ...]]:
    """Of those same trials, in the same order. PLAYED_TYPES names the columns."""
    return tx.tuples(_PLAYED, ids=session_ids)
