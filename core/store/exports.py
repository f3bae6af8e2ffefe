"""The tables of one kind of session, in chunks. `analysis.columns` explains the columns.

All but the sessions are read for a range of trials, since PostgreSQL's driver holds a whole result.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.stimuli import IS_RETIRED
from attention_mnist.core.store.tables import (
    batches,
    choices,
    clicks,
    closings,
    events,
    participants,
    stimuli,
    trials,
)
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction

Table = Literal["sessions", "events", "click_trials", "episodes"]


class TrialGroup(NamedTuple):
    """The click trials of one batch under the same rules."""

    batch: int
    rules: str
    first: int  # of their ids
    last: int
    trials: int
    episodes: int  # of those that have ended
    descriptions: int


def _named(table: sa.FromClause, names: str) -> list[sa.ColumnElement[Any]]:
    return [table.c[name] for name in names.split()]


def _total(event: str, amount: sa.ColumnElement[Any] | int) -> sa.ColumnElement[Any]:
    return sa.func.sum(sa.case((events.c.name == event, amount), else_=0))


_OF_KIND = present.c.kind == sa.bindparam("kind")
_RANGE = (sa.bindparam("first", type_=sa.Integer), sa.bindparam("last", type_=sa.Integer))
_WHO = (participants.c.pseudonym.label("participant"), present.c.id.label("session"))
_SESSIONS = (
    sa.select(*_WHO, batches.c.id.label("batch"), batches.c.recruiter)
    .add_columns(*_named(present, "kind outcome left_from trials_planned trials_done score check_attempts"))
    .add_columns(*_named(present, "provisional excluded_reason consent_version started_at_s ended_at_s"))
    .add_columns(*_named(present, "answers feedback trials_finished between_levels parameters"))
    .select_from(present.join(participants).join(batches))
    .where(_OF_KIND)
)
_TRIAL_IDS = (
    sa.select(trials.c.id.label("trial")).join_from(trials, present).where(_OF_KIND, trials.c.number > 0)
)
_SOME_TRIAL_IDS = _TRIAL_IDS.where(trials.c.id.between(*_RANGE))
_EVENTS = (
    sa.select(trials.c.id.label("trial"), _total("reload", 1).label("reloads"))
    .add_columns(*(_total(name, events.c.duration_s).label(f"{name}_s") for name in ("offline", "hidden")))
    .join_from(
        trials,
        events,
        (events.c.session_id == trials.c.session_id) & (events.c.trial_number == trials.c.number),
    )
    .where(trials.c.id.between(*_RANGE))
    .group_by(trials.c.id)
)

# The click task's own.
_IN_CLICK_BATCH = sa.exists().where(batches.c.id == present.c.batch_id, batches.c.task == "clicks")
_GROUPS = (
    _TRIAL_IDS.with_only_columns(present.c.batch_id, trials.c.rules)
    .add_columns(sa.func.min(trials.c.id), sa.func.max(trials.c.id), sa.func.count())
    .add_columns(sa.func.sum(trials.c.episodes), sa.func.count(closings.c.description))
    .outerjoin_from(trials, closings)
    .where(_IN_CLICK_BATCH)
    .group_by(present.c.batch_id, trials.c.rules)
    .order_by(sa.func.min(trials.c.id))
)
_CLICK_TRIALS = (
    _SOME_TRIAL_IDS.add_columns(*_WHO, *_named(present, "excluded_reason provisional"))
    .add_columns(present.c.batch_id.label("batch"))
    .add_columns(
        *_named(trials, "number set_id rules condition stimulus label status started_at_s ended_at_s")
    )
    .add_columns(trials.c.software_version, trials.c.episodes.label("episodes_done"))
    .add_columns(*closings.c["stopped", "viewed_s", "description", "confidence"])
    .join_from(present, participants)
    .outerjoin_from(trials, closings)
    .where(_IN_CLICK_BATCH)
    .order_by(trials.c.id)
)
_WAIT_S = sa.func.coalesce(clicks.c.wait_s + choices.c.wait_s, clicks.c.wait_s, choices.c.wait_s)
_SAME_EPISODE = (choices.c.trial_id == clicks.c.trial_id) & (choices.c.episode == clicks.c.episode)
# PostgreSQL does not carry a range across a join, and might read a whole table for each slice.
_EPISODES = (
    sa.select(clicks.c.trial_id.label("trial"), _WAIT_S.label("wait_s"))
    .add_columns(*_named(clicks, "episode row col x_px y_px duration_s time_to_click_s clicked_at_s time_s"))
    .add_columns(*_named(clicks, "pointer pointer_moves trusted pixel_ratio shown_width_px"))
    .add_columns(*_named(choices, "classes time_to_choose_s chosen_at_s"))
    .outerjoin_from(clicks, choices, _SAME_EPISODE & choices.c.trial_id.between(*_RANGE))
    .where(clicks.c.trial_id.in_(_SOME_TRIAL_IDS), clicks.c.trial_id.between(*_RANGE))
)

_TABLES = {"sessions": _SESSIONS, "events": _EVENTS, "click_trials": _CLICK_TRIALS, "episodes": _EPISODES}


def column_names(table: Table) -> list[str]:
    return _TABLES[table].selected_columns.keys()


def chunks_of(
    tx: Transaction, table: Table, names: tuple[str, ...], size: int, **which: Any
) -> Iterator[list[tuple[Any, ...]]]:
    """`which` has the `kind`, and the ids of the `first` and the `last` trial."""
    return tx.chunks(_selecting(table, names), size, **which)


@cache
def _selecting(table: Table, names: tuple[str, ...]) -> sa.Select[Any]:
    return _TABLES[table].with_only_columns(*_TABLES[table].selected_columns[names])


def batches_used(tx: Transaction, kind: str) -> list[int]:
    return tx.column(sa.select(present.c.batch_id).where(_OF_KIND).distinct(), kind=kind)


def trial_groups(tx: Transaction, kind: str) -> list[TrialGroup]:
    """In the order of their first trials."""
    return tx.rows(TrialGroup, _GROUPS, kind=kind)


def has_durations(tx: Transaction, kind: str) -> bool:
    timed = _TRIAL_IDS.join_from(trials, clicks).where(clicks.c.duration_s.is_not(None))
    return bool(tx.column(timed.limit(1), kind=kind))


def sets_shown(tx: Transaction, kind: str) -> list[int]:
    """Their ids, in the trials of any task."""
    return sorted(tx.column(_TRIAL_IDS.with_only_columns(trials.c.set_id).distinct(), kind=kind))


def retired_stimuli(tx: Transaction) -> list[tuple[str, str, str]]:
    """The set's name, the image's name and its digest."""
    return tx.tuples(sa.select(*_named(stimuli, "set_name name digest")).where(IS_RETIRED))
