"""What is worked out from each session and kept: its quality flags, and the summaries of its trials."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.click_listings import ClickSummary
from attention_mnist.core.store.listings import EVERYONE, FILTERS
from attention_mnist.core.store.tables import (
    click_paths,
    click_summaries,
    events,
    flag_checks,
    flags,
    sessions,
)
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction, columns_for


class SessionToCheck(NamedTuple):
    id: int
    webdriver: bool
    progress: int


class Findings(NamedTuple):
    session_id: int
    progress: int
    flags: dict[str, str]  # their explanations
    digests: set[int]  # of its runs of clicks
    summaries: list[ClickSummary]


_ID = sa.bindparam("id", type_=sa.Integer)
_IDS = sa.bindparam("ids", expanding=True, type_=sa.Integer)
_KIND = sa.bindparam("kind", type_=sa.Text)
_AWAY = events.c.name == "hidden"

# Grows with everything that a flag depends on.
_PROGRESS = (
    present.c.trials_done
    + sa.select(sa.func.count()).where(events.c.session_id == present.c.id, _AWAY).scalar_subquery()
)
_SHARER_HAS_GONE = flag_checks.c.shares_with.is_not(None) & ~sa.exists().where(
    click_paths.c.session_id == flag_checks.c.shares_with
)
_UNCHECKED = flag_checks.c.session_id.is_(None)
_CHANGED = (flag_checks.c.rules_version != sa.bindparam("version")) | (flag_checks.c.progress != _PROGRESS)
_STALE = (
    sa.select(sessions.c.id, sessions.c.trials_done)
    .select_from(EVERYONE.outerjoin(flag_checks, flag_checks.c.session_id == sessions.c.id))
    .where(
        sessions.c.kind == sa.func.coalesce(_KIND, sessions.c.kind),
        sa.case((present.c.id.is_(None), ~_UNCHECKED), else_=_UNCHECKED | _CHANGED | _SHARER_HAS_GONE),
    )
    .order_by(sessions.c.id)
)
_PRESENT = sa.select(present.c.id).where(present.c.id.in_(_IDS)).order_by(present.c.id)
_TO_CHECK = _PRESENT.with_only_columns(*columns_for(SessionToCheck, present, progress=_PROGRESS))
_SPELLS = sa.select(events.c.session_id, events.c.duration_s).where(
    events.c.session_id.in_(_IDS), _AWAY, events.c.trial_number > 0, events.c.duration_s.is_not(None)
)
_ERASE = [
    table.delete().where(table.c.session_id.in_(_IDS))
    for table in (flags, flag_checks, click_paths, click_summaries)
]

_others = click_paths.alias("others")
_FIRST_SHARER = (
    sa.select(_others.c.session_id)
    .join(present, present.c.id == _others.c.session_id)
    .where(_others.c.digest == click_paths.c.digest, present.c.participant_id != sessions.c.participant_id)
    .order_by(_others.c.session_id)
    .limit(1)
    .scalar_subquery()
)
_SHARERS = sa.select(_FIRST_SHARER).distinct().join_from(click_paths, sessions).where(sessions.c.id == _ID)
_NOTE_SHARER = (
    flag_checks.update()
    .where(flag_checks.c.session_id == _ID, flag_checks.c.shares_with.is_(None))
    .values(shares_with=sa.bindparam("other"))
)

_FLAGS = sa.select(flags).join_from(flags, present).order_by(flags.c.session_id, flags.c.flag)
_OF_SESSIONS = _FLAGS.where(present.c.id.in_(_IDS))
_OF_KIND = _FLAGS.where(present.c.kind == _KIND)
_FLAGGED = sa.select(sa.func.count()).where(present.c.kind == _KIND, FILTERS["flagged"])
_BY_FLAG = (
    _OF_KIND.with_only_columns(flags.c.flag, sa.func.count())
    .where(present.c.excluded_reason.is_(None))
    .group_by(flags.c.flag)
    .order_by(None)
    .order_by(sa.func.count().desc(), flags.c.flag)
)


def stale_sessions(tx: Transaction, kind: str | None, version: int) -> dict[int, int]:
    """Trials done, by session, for those changed or gone since this version of the flags saw them."""
    return dict(tx.tuples(_STALE, kind=kind, version=version))


def sessions_to_check(tx: Transaction, session_ids: Sequence[int]) -> list[SessionToCheck]:
    return tx.rows(SessionToCheck, _TO_CHECK, ids=session_ids)


def spells_away_s(tx: Transaction, session_ids: Sequence[int]) -> dict[int, list[float]]:
    """By session: the times away from the tab during trials."""
    spells = defaultdict(list)
    for session_id, seconds in tx.tuples(_SPELLS, ids=session_ids):
        spells[session_id].append(seconds)
    return spells


def erase_derived(tx: Transaction, *session_ids: int) -> None:
    """Erases all that was worked out from these sessions, and keeps `replace_findings` out until commit."""
    tx.lock("flags")
    for statement in _ERASE:
        tx.run(statement, ids=session_ids)


def replace_findings(
    tx: Transaction, session_ids: Sequence[int], findings: Sequence[Findings], version: int
) -> list[int]:
    """Returns the sessions whose findings it kept."""
    erase_derived(tx, *session_ids)
    # Asked again, so that nothing is written about someone who has just been forgotten. The sessions' rows
    # are not locked, since their steps would wait. The next pass clears whoever withdraws during this commit.
    still_here = tx.column(_PRESENT, ids=session_ids)
    kept = [each for each in findings if each.session_id in still_here]
    checks = [(each.session_id, version, each.progress, None) for each in kept]
    for table, rows in (
        (flag_checks, checks),
        (flags, [(each.session_id, *flag) for each in kept for flag in each.flags.items()]),
        (click_paths, [(digest, each.session_id) for each in kept for digest in each.digests]),
        (click_summaries, [summary for each in kept for summary in each.summaries]),
    ):
        tx.insert_many(table, table.c.keys(), rows)
    return still_here


def sharers(tx: Transaction, session_id: int) -> list[int]:
    """For each run of clicks, the first other person's session with it. Any later one is flagged already."""
    return sorted(filter(None, tx.column(_SHARERS, id=session_id)))


def flag_sharing(tx: Transaction, session_id: int, other_id: int, flag: str, explanation: str) -> None:
    """Unless the session is known to share its clicks already."""
    if tx.run(_NOTE_SHARER, id=session_id, other=other_id):
        tx.insert(flags, session_id=session_id, flag=flag, explanation=explanation)


def explanations(tx: Transaction, session_ids: Sequence[int]) -> dict[int, dict[str, str]]:
    """By session, then by flag."""
    found: dict[int, dict[str, str]] = {session_id: {} for session_id in session_ids}
    for session_id, flag, explanation in tx.tuples(_OF_SESSIONS, ids=session_ids):
        found[session_id][flag] = explanation
    return found


def flags_of_kind(tx: Transaction, kind: str) -> list[tuple[int, str, str]]:
    """Session, flag and explanation."""
    return tx.tuples(_OF_KIND, kind=kind)


def flag_counts(tx: Transaction, kind: str) -> tuple[int, dict[str, int]]:
    """Flagged sessions that still count as data, in all and by flag."""
    return tx.value(_FLAGGED, kind=kind), dict(tx.tuples(_BY_FLAG, kind=kind))
