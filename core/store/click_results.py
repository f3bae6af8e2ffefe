"""The click task's episodes, as the dashboard reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import (
    choices,
    click_summaries,
    clicks,
    closings,
    stimulus_sets,
    trials,
)
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction, columns_for


class ListedEpisode(NamedTuple):
    episode: int
    row: int
    col: int
    x_px: float
    y_px: float
    pointer: str | None
    time_s: float | None
    time_to_click_s: float | None
    time_to_choose_s: float | None


class Closing(NamedTuple):
    stopped: bool = False
    viewed_s: float | None = None
    description: str | None = None
    confidence: int | None = None


class Ending(NamedTuple):
    """How one trial ended."""

    id: int
    set_id: int
    stimulus: str
    condition: str
    rules: str
    status: str
    right_at_end: bool
    classes: str | None  # the last choice
    description: str | None


class JoinedSummaries(NamedTuple):
    """Those that are alike in the first five. The others hold all their numbers, with spaces between."""

    label: str
    set_id: int
    standing: str
    condition: str
    rules: str
    episodes: str
    cells: str
    inexact_episodes: str
    inexact_ends: str | None  # the lengths of the trials whose last choice was not exact


class Selection(NamedTuple):
    """The usable trials of one kind and condition, under any of these rules and versions of a set."""

    kind: str
    condition: str
    rules: Sequence[str]
    set_ids: Sequence[int]

    @classmethod
    def of(cls, kind: str, rows: Sequence[Ending | JoinedSummaries]) -> "Selection":
        """Equal rules are stored in other words by other versions."""
        rules, set_ids = {each.rules for each in rows}, {each.set_id for each in rows}
        return cls(kind, rows[0].condition, sorted(rules), sorted(set_ids))


class SeenStimulus(NamedTuple):
    id: int
    name: str
    set_id: int
    trials: int


_ID = sa.bindparam("id", type_=sa.Integer)
_OF_KIND = sa.select().join_from(present, trials).where(present.c.kind == sa.bindparam("kind"))
_COUNTED = trials.c.standing.in_(["usable", "wrong", "failed"])  # ended, in a session that counts

_EPISODES = (
    sa.select(*columns_for(ListedEpisode, clicks, choices))
    .outerjoin_from(clicks, choices)
    .where(clicks.c.trial_id == _ID)
    .order_by(clicks.c.episode)
)
_CLOSING = sa.select(*columns_for(Closing, closings)).where(closings.c.trial_id == _ID)
_SET = sa.select(stimulus_sets.c.id).where(stimulus_sets.c.id == _ID)

_LAST = sa.select(choices.c.classes).where(choices.c.trial_id == trials.c.id)
_LAST = _LAST.order_by(choices.c.episode.desc()).limit(1)
_ENDINGS = (
    _OF_KIND.add_columns(*columns_for(Ending, trials, closings, classes=_LAST.scalar_subquery()))
    .outerjoin_from(trials, closings)
    .where(trials.c.stimulus_id == _ID, _COUNTED)
    .order_by(trials.c.id)
)

# What differs most comes first, which speeds the grouping.
_ALIKE = trials.c["label", "set_id", "standing", "condition", "rules"]
_LENGTH = sa.cast(click_summaries.c.episodes, sa.Text)
_INEXACT_END = sa.case(((" " + click_summaries.c.inexact_episodes).like("% " + _LENGTH), _LENGTH))
_JOINED = [
    sa.func.aggregate_strings(column, " ")
    for column in (_LENGTH, *click_summaries.c["cells", "inexact_episodes"], _INEXACT_END)
]
_SUMMARIES = (
    sa.select(*_ALIKE, *_JOINED)
    .join_from(present, click_summaries)
    .join(trials, trials.c.id == click_summaries.c.trial_id)
    .where(present.c.kind == sa.bindparam("kind"), _COUNTED)
    .group_by(*_ALIKE)
)

_SELECTED = _OF_KIND.where(
    trials.c.standing == "usable",
    trials.c.condition == sa.bindparam("condition"),
    trials.c.rules.in_(sa.bindparam("rules", expanding=True)),
    trials.c.set_id.in_(sa.bindparam("set_ids", expanding=True)),
)
_SEEN = (
    _SELECTED.add_columns(*trials.c["stimulus_id", "stimulus"], sa.func.max(trials.c.set_id), sa.func.count())
    .where(trials.c.stimulus_id.is_not(None))
    .group_by(*trials.c["stimulus_id", "stimulus"])
)
_GLIMPSES = (
    _SELECTED.add_columns(trials.c.stimulus_id, *clicks.c["trial_id", "col", "row"])
    .join_from(trials, clicks)
    .where(trials.c.stimulus_id.in_(sa.bindparam("ids", expanding=True)))
    .where(clicks.c.episode >= sa.bindparam("from_episode"))
    .order_by(clicks.c.trial_id, clicks.c.episode)
)


def listed_episodes(tx: Transaction, trial_id: int) -> list[ListedEpisode]:
    return tx.rows(ListedEpisode, _EPISODES, id=trial_id)


def closing_of(tx: Transaction, trial_id: int) -> Closing:
    return next(iter(tx.rows(Closing, _CLOSING, id=trial_id)), Closing())


def has_set(tx: Transaction, set_id: int) -> bool:
    return tx.value(_SET, id=set_id) is not None


def endings(tx: Transaction, kind: str, stimulus_id: int) -> list[Ending]:
    """Oldest first."""
    return tx.rows(Ending, _ENDINGS, id=stimulus_id, kind=kind)


def joined_summaries(tx: Transaction, kind: str) -> list[JoinedSummaries]:
    """Of the complete trials."""
    return tx.rows(JoinedSummaries, _SUMMARIES, kind=kind)


def seen_stimuli(tx: Transaction, selection: Selection) -> list[SeenStimulus]:
    return tx.rows(SeenStimulus, _SEEN, **selection._asdict())


def glimpses(
    tx: Transaction, selection: Selection, stimulus_ids: Sequence[int], from_episode: int
) -> list[tuple[int, int, int, int]]:
    """Each one's stimulus, trial, column and row."""
    return tx.tuples(_GLIMPSES, **selection._asdict(), ids=stimulus_ids, from_episode=from_episode)
