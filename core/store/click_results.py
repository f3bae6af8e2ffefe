"""The click task's episodes, as the dashboard reads them."""

from typing import NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import choices, click_summaries, clicks, trials
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction, columns_for


class ListedEpisode(NamedTuple):
    episode: int
    row: int
    col: int
    x_px: float
    y_px: float
    pointer: str | None
    time_to_click_s: float | None
    time_to_choose_s: float | None


class LastChoice(NamedTuple):
    classes: str | None  # None for those who ran out of time
    right_at_end: bool
    trials: int
    latest: int  # a trial's id


class JoinedSummaries(NamedTuple):
    """Those of one class, set and rules. The last three hold all their numbers, with spaces between."""

    label: str
    set_id: int
    rules: str
    episodes: str
    cells: str
    inexact_episodes: str


_ID = sa.bindparam("id", type_=sa.Integer)
_OF_TRIAL = choices.c.trial_id == trials.c.id
_OF_KIND = sa.select().join_from(present, trials).where(present.c.kind == sa.bindparam("kind"))

_EPISODES = (
    sa.select(*columns_for(ListedEpisode, clicks, choices))
    .outerjoin_from(clicks, choices)
    .where(clicks.c.trial_id == _ID)
    .order_by(clicks.c.episode)
)

_LAST = sa.select(choices.c.classes).where(_OF_TRIAL).order_by(choices.c.episode.desc()).limit(1)
_ENDED = (
    _OF_KIND.add_columns(trials.c.id, trials.c.right_at_end)
    .add_columns(sa.case((trials.c.status == "complete", _LAST.scalar_subquery())).label("classes"))
    .where(trials.c.stimulus_id == _ID, trials.c.standing.in_(["usable", "failed"]))
    .subquery()
)
_LAST_CHOICES = (
    sa.select(_ENDED.c.classes, _ENDED.c.right_at_end, sa.func.count(), sa.func.max(_ENDED.c.id))
    .group_by(_ENDED.c.classes, _ENDED.c.right_at_end)
    .order_by(sa.func.count().desc(), sa.func.max(_ENDED.c.id))
    .limit(12)
)

_ALIKE = trials.c["label", "set_id", "rules"]  # what differs most comes first, which speeds the grouping
_JOINED = [
    sa.func.aggregate_strings(sa.cast(column, sa.Text), " ")
    for column in click_summaries.c["episodes", "cells", "inexact_episodes"]
]
_USABLE = (
    sa.select(*_ALIKE, *_JOINED)
    .join_from(present, click_summaries)
    .join(trials, trials.c.id == click_summaries.c.trial_id)
    .where(present.c.kind == sa.bindparam("kind"), trials.c.standing == "usable")
    .group_by(*_ALIKE)
)


def listed_episodes(tx: Transaction, trial_id: int) -> list[ListedEpisode]:
    return tx.rows(ListedEpisode, _EPISODES, id=trial_id)


def last_choices(tx: Transaction, kind: str, stimulus_id: int) -> list[LastChoice]:
    """What people ended up choosing, commonest first."""
    return tx.rows(LastChoice, _LAST_CHOICES, id=stimulus_id, kind=kind)


def usable_summaries(tx: Transaction, kind: str) -> list[JoinedSummaries]:
    return tx.rows(JoinedSummaries, _USABLE, kind=kind)
