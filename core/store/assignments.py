"""Which groups and conditions have been given to sessions, under one set of rules."""

from typing import NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import batches, sessions, tallies
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction


class GroupSize(NamedTuple):
    between_levels: str
    block_order: int
    sessions: int


class Promise(NamedTuple):
    """Sessions under way that have the same trials still to start."""

    between_levels: str
    schedule: str | None
    trials_planned: int
    trials_begun: int
    sessions: int


class GroupState(NamedTuple):
    between_levels: str
    outcome: str | None
    sessions: int


_SAME_RULES = batches.c.rules_key == sa.bindparam("rules_key")
_COUNTED = (
    sa.select()
    .join_from(present, batches)
    .where(_SAME_RULES, present.c.kind == sa.bindparam("kind"), present.c.excluded_reason.is_(None))
)


def _count_by(*columns: sa.ColumnElement[object]) -> sa.Select[tuple[()]]:
    return _COUNTED.add_columns(*columns, sa.func.count()).group_by(*columns)


_UNDER_WAY = present.c.outcome.is_(None)
_SIZES = (
    sa.select(tallies.c.detail, sa.func.sum(tallies.c.amount))
    .join_from(batches, tallies, tallies.c.batch_id == batches.c.id)
    .where(_SAME_RULES, batches.c.kind == sa.bindparam("kind"), tallies.c.subject == "groups")
    .group_by(tallies.c.detail)
)
_BEGUN = (present.c.trials_done + sa.case((present.c.stage == "trial", 1), else_=0)).label("begun")
_PROMISES = _count_by(present.c.between_levels, present.c.schedule, present.c.trials_planned, _BEGUN).where(
    _UNDER_WAY, present.c.provisional == 0
)
_STATES = _count_by(present.c.between_levels, present.c.outcome)
_LAST_GROUP = (
    sa.select(sessions.c.between_levels)
    .join_from(sessions, batches)
    .where(_SAME_RULES, sessions.c.participant_id == sa.bindparam("id"))
    .order_by(sessions.c.id.desc())
    .limit(1)
)


def group_sizes(tx: Transaction, kind: str, rules_key: str) -> list[GroupSize]:
    """Sessions that have finished or still may, and are not excluded."""
    totals = ((*detail.split(" ", 1), n) for detail, n in tx.tuples(_SIZES, kind=kind, rules_key=rules_key))
    return [GroupSize(levels, int(order), int(n)) for order, levels, n in totals if n]


def promises(tx: Transaction, kind: str, rules_key: str) -> list[Promise]:
    return tx.rows(Promise, _PROMISES, kind=kind, rules_key=rules_key)


def group_states(tx: Transaction, kind: str, rules_key: str) -> list[GroupState]:
    return tx.rows(GroupState, _STATES, kind=kind, rules_key=rules_key)


def last_group(tx: Transaction, participant_id: int, rules_key: str) -> str | None:
    group: str | None = tx.value(_LAST_GROUP, id=participant_id, rules_key=rules_key)
    return group
