"""The whole tables of one kind of session, in chunks. `analysis.columns` explains the columns."""

from collections.abc import Iterator
from typing import Any, Literal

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


def _named(table: sa.FromClause, names: str) -> list[sa.ColumnElement[Any]]:
    return [table.c[name] for name in names.split()]


def _total(event: str, amount: sa.ColumnElement[Any] | int) -> sa.ColumnElement[Any]:
    return sa.func.sum(sa.case((events.c.name == event, amount), else_=0))


_OF_KIND = present.c.kind == sa.bindparam("kind")
_WHO = (participants.c.pseudonym.label("participant"), present.c.id.label("session"))
_SESSIONS = (
    sa.select(*_WHO, batches.c.id.label("batch"), batches.c.recruiter)
    .add_columns(*_named(present, "kind outcome left_from trials_planned trials_done score check_attempts"))
    .add_columns(*_named(present, "provisional excluded_reason consent_version started_at_s ended_at_s"))
    .add_columns(*_named(present, "answers feedback trials_finished between_levels parameters"))
    .select_from(present.join(participants).join(batches))
    .where(_OF_KIND)
)
_EVENTS = (
    sa.select(events.c.session_id.label("session"), events.c.trial_number.label("number"))
    .add_columns(_total("reload", 1).label("reloads"))
    .add_columns(*(_total(name, events.c.duration_s).label(f"{name}_s") for name in ("offline", "hidden")))
    .join_from(events, present)
    .where(_OF_KIND, events.c.trial_number > 0)
    .group_by(events.c.session_id, events.c.trial_number)
)

# The click task's own.
_IN_CLICK_BATCH = present.c.batch_id.in_(sa.select(batches.c.id).where(batches.c.task == "clicks"))
_TRIAL_IDS = (
    sa.select(trials.c.id.label("trial")).join_from(trials, present).where(_OF_KIND, trials.c.number > 0)
)
_CLICK_TRIALS = (
    _TRIAL_IDS.add_columns(*_WHO, *_named(present, "excluded_reason provisional"))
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
_EPISODES = (
    sa.select(clicks.c.trial_id.label("trial"), _WAIT_S.label("wait_s"))
    .add_columns(*_named(clicks, "episode row col x_px y_px duration_s time_to_click_s clicked_at_s time_s"))
    .add_columns(*_named(clicks, "pointer pointer_moves trusted pixel_ratio shown_width_px"))
    .add_columns(*_named(choices, "classes time_to_choose_s chosen_at_s"))
    .outerjoin_from(clicks, choices)
    .where(clicks.c.trial_id.in_(_TRIAL_IDS))
)

_TABLES = {"sessions": _SESSIONS, "events": _EVENTS, "click_trials": _CLICK_TRIALS, "episodes": _EPISODES}


def column_names(table: Table) -> list[str]:
    return _TABLES[table].selected_columns.keys()


def chunks_of(tx: Transaction, table: Table, kind: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
    return tx.chunks(_TABLES[table], size, kind=kind)


def sets_shown(tx: Transaction, kind: str) -> list[int]:
    """Their ids, in the trials of any task."""
    return sorted(tx.column(_TRIAL_IDS.with_only_columns(trials.c.set_id).distinct(), kind=kind))


def retired_stimuli(tx: Transaction) -> list[tuple[str, str, str]]:
    """The set's name, the image's name and its digest."""
    return tx.tuples(sa.select(*_named(stimuli, "set_name name digest")).where(IS_RETIRED))
