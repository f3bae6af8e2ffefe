"""The click task's tables: each episode's click and choice, and how a trial was closed."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from attention_mnist.core.store.tables import choices, clicks, closings, trials
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.task import Cell, Choice, Progress

CLASS_SEPARATOR = "|"

_OF_TRIAL = clicks.c.trial_id == sa.bindparam("id")
_PROGRESS = (
    sa.select(clicks.c.row, clicks.c.col, choices.c.classes)
    .join_from(clicks, choices, isouter=True)
    .where(_OF_TRIAL)
    .order_by(clicks.c.episode)
)
_POINT = sa.select(clicks.c.x_px, clicks.c.y_px).where(_OF_TRIAL, clicks.c.episode == sa.bindparam("episode"))
_CLOSING = sa.select(closings.c.stopped, closings.c.description, closings.c.confidence).where(
    closings.c.trial_id == sa.bindparam("id")
)


# Every step reads all the earlier ones of its trial.
_cell = lru_cache(maxsize=4096)(Cell)


@lru_cache(maxsize=4096)
def _choice(classes: str) -> Choice:
    return tuple(classes.split(CLASS_SEPARATOR))


def read_progress(tx: Transaction, trial_id: int) -> Progress:
    rows = tx.tuples(_PROGRESS, id=trial_id)
    return Progress(
        tuple([_cell(row, col) for row, col, _ in rows]),
        tuple([_choice(classes) for _, _, classes in rows if classes]),
    )


def read_progress_ahead(tx: Transaction, trial_ids: Sequence[int], *, with_closings: bool) -> None:
    for select in (_PROGRESS, _CLOSING) if with_closings else (_PROGRESS,):
        tx.read_ahead(select, [{"id": each} for each in trial_ids])


def with_closing(tx: Transaction, trial_id: int, progress: Progress) -> Progress:
    """Adds what `read_progress` leaves out."""
    for stopped, description, confidence in tx.tuples(_CLOSING, id=trial_id):
        return Progress(progress.clicks, progress.choices, bool(stopped), description, confidence)
    return progress


def has_click(tx: Transaction, trial_id: int, episode: int, *, x_px: float, y_px: float) -> bool:
    return tx.tuples(_POINT, id=trial_id, episode=episode) == [(x_px, y_px)]


def insert_click(tx: Transaction, **columns: Any) -> None:
    tx.append(clicks, **columns)


def insert_choice(tx: Transaction, choice: Choice, **columns: Any) -> None:
    tx.append(choices, classes=CLASS_SEPARATOR.join(choice), **columns)


def close(tx: Transaction, trial_id: int, **columns: Any) -> None:
    tx.upsert(closings, [{"trial_id": trial_id, **columns}], update=list(columns))


def delete_episodes(tx: Transaction, session_id: int) -> None:
    for table in (closings, choices, clicks):
        tx.run(table.delete().where(table.c.trial_id.in_(_trials_of(session_id))))


def erase_descriptions(tx: Transaction, session_id: int) -> None:
    tx.run(closings.update().where(closings.c.trial_id.in_(_trials_of(session_id))).values(description=None))


def _trials_of(session_id: int) -> sa.Select[tuple[int]]:
    return sa.select(trials.c.id).where(trials.c.session_id == session_id)
