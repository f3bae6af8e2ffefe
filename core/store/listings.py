"""Sessions, trials, claims and the log, as the dashboard lists them for any task."""

import re
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import (
    actions,
    claims,
    clicks,
    events,
    flags,
    identities,
    participants,
    roster,
    sessions,
    trials,
)
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Statement, Transaction, columns_for

# Every session, with the columns of `present` empty for those who are gone.
EVERYONE = sessions.outerjoin(present, present.c.id == sessions.c.id)
GONE = ("withdrew", "forgotten")  # the states whose data is in no count of trials, and in no export
# Each session is in one state, wherever sessions are counted or listed.
SESSION_STATE = sa.case(
    (sessions.c.forgotten_at_s.is_not(None), "forgotten"),
    (sessions.c.withdrawn_at_s.is_not(None), "withdrew"),
    else_=sa.func.coalesce(sessions.c.outcome, "under_way"),
)


class ListedSession(NamedTuple):
    id: int
    kind: str
    status: str
    pseudonym: str
    # The rest is empty for someone who is gone, which keeps their data off every page.
    batch_id: int | None
    completion_code: str | None
    trials_done: int | None
    trials_planned: int | None
    score: float | None
    check_attempts: int | None
    provisional: bool | None
    excluded_reason: str | None
    answers: str | None
    feedback: str | None
    started_at_s: float | None
    ended_at_s: float | None
    between_levels: str | None

    @property
    def present(self) -> bool:
        return self.status not in GONE

    @property
    def name(self) -> str:
        return f"Session {self.id}" if self.status == "forgotten" else self.pseudonym


class SessionUnderWay(NamedTuple):
    id: int
    pseudonym: str
    stage: str
    trials_done: int
    trials_planned: int
    last_step_at_s: float


class ListedTrial(NamedTuple):
    id: int
    session_id: int
    number: int
    set_id: int
    stimulus_id: int | None
    stimulus: str
    label: str
    rules: str  # JSON, the task's own
    status: str
    right_at_end: bool
    score: float
    condition: str


class EventCount(NamedTuple):
    name: str
    times: int
    duration_s: float | None


class Action(NamedTuple):
    done_at_s: float
    action: str
    subject: str
    reason: str


_ID, _SIZE, _SKIPPED = (sa.bindparam(name, type_=sa.Integer) for name in ("id", "size", "skipped"))
_KIND, _PATTERN = (sa.bindparam(name, type_=sa.Text) for name in ("kind", "pattern"))


def _flagged(*which: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """An excluded session has been dealt with, so the overview does not count its flags either."""
    return present.c.excluded_reason.is_(None) & present.c.id.in_(sa.select(flags.c.session_id).where(*which))


FILTERS: dict[str, sa.ColumnElement[bool]] = {
    "all": sa.true(),
    **{state: SESSION_STATE.is_not_distinct_from(state) for state in ("under_way", "finished")},
    "left_early": present.c.outcome != "finished",
    **{state: SESSION_STATE.is_not_distinct_from(state) for state in GONE},
    "with_feedback": present.c.feedback.is_not(None),
    "provisional": present.c.provisional == 1,
    "excluded": present.c.excluded_reason.is_not(None),
    "flagged": _flagged(),
}
_NAMED = EVERYONE.join(participants, participants.c.id == sessions.c.participant_id)
_SESSIONS = sa.select(
    *columns_for(
        ListedSession, present, participants, id=sessions.c.id, kind=sessions.c.kind, status=SESSION_STATE
    )
).select_from(_NAMED)
_SESSION = _SESSIONS.where(sessions.c.id == _ID)
_MATCHES = sessions.c.forgotten_at_s.is_(None) & (
    sa.func.lower(participants.c.pseudonym).like(_PATTERN, escape="!")
    | sa.func.lower(sessions.c.completion_code).like(_PATTERN, escape="!")
)

# A task without clicks is taken to have made its last step when its trial began.
_LAST_STEP_AT_S = sa.func.coalesce(
    sa.select(sa.func.max(clicks.c.clicked_at_s)).where(clicks.c.trial_id == trials.c.id).scalar_subquery(),
    trials.c.started_at_s,
    present.c.expires_at_s - sa.bindparam("idle_limit_s"),
)
_UNDER_WAY = (
    sa.select(*columns_for(SessionUnderWay, present, participants, last_step_at_s=_LAST_STEP_AT_S))
    .join_from(present, participants)
    .outerjoin(trials, (trials.c.session_id == present.c.id) & trials.c.ended_at_s.is_(None))
    .where(present.c.outcome.is_(None), present.c.kind == _KIND)
)

_TRIALS = sa.select(*columns_for(ListedTrial, trials)).join_from(present, trials)
_OF_SESSION = _TRIALS.where(present.c.id == _ID).order_by(trials.c.number)
_PLACE = sa.select(trials.c.session_id, trials.c.number).where(trials.c.id == _ID)
_LAST_SET = sa.select(sa.func.max(trials.c.set_id)).where(trials.c.stimulus_id == _ID)
_EVENTS = (
    sa.select(events.c.name, sa.func.count(), sa.func.sum(events.c.duration_s))
    .where(events.c.session_id == _ID, events.c.trial_number == sa.bindparam("number"))
    .group_by(events.c.name)
    .order_by(events.c.name)
)
_ACTIONS = sa.select(*columns_for(Action, actions)).order_by(actions.c.id.desc())
_ACTIONS = _ACTIONS.limit(_SIZE).offset(_SKIPPED)
_CLAIMS = sa.select(claims.c.id, claims.c.session_id)

_IDS = (identities.c.worker_id, identities.c.assignment_id)
_IDS_AND_CODES = sa.union(*(sa.select(each) for each in (*_IDS, sessions.c.completion_code)))
_IDS_STAMP = sa.union_all(
    sa.select(
        sa.func.count(), sa.func.max(identities.c.session_id), sa.func.sum(sa.func.length(_IDS[0] + _IDS[1]))
    ),
    sa.select(sa.func.count(), sa.func.max(sessions.c.id), sa.func.count(sessions.c.forgotten_at_s)),
    # A later list may correct a name, so each launch counts as a change.
    sa.select(
        sa.func.count(), sa.select(sa.func.max(actions.c.id)).scalar_subquery(), sa.func.max(roster.c.number)
    ).select_from(roster),
)


def listed_session(tx: Transaction, session_id: int) -> ListedSession | None:
    return tx.first(ListedSession, _SESSION, id=session_id)


def find_sessions(
    tx: Transaction, kind: str, show: str, text: str = "", group: str = "", *, size: int, skipped: int = 0
) -> list[ListedSession]:
    """Newest first. `show` is in FILTERS or is a flag, and `text` is part of a pseudonym or of a code."""
    found, _ = _search(show, bool(text), group)
    return tx.rows(ListedSession, found, kind=kind, pattern=_pattern(text), size=size, skipped=skipped)


def matches_by_kind(tx: Transaction, show: str, text: str, group: str = "") -> dict[str, int]:
    _, counted = _search(show, bool(text), group)
    return dict(tx.tuples(counted, pattern=_pattern(text)))


def latest_steps(tx: Transaction, kind: str, idle_limit_s: float) -> list[SessionUnderWay]:
    return tx.rows(SessionUnderWay, _UNDER_WAY, kind=kind, idle_limit_s=idle_limit_s)


def listed_trials(tx: Transaction, session_id: int) -> list[ListedTrial]:
    return tx.rows(ListedTrial, _OF_SESSION, id=session_id)


def place_of_trial(tx: Transaction, trial_id: int) -> tuple[int, int] | None:
    """Its session and its number."""
    return next(iter(tx.tuples(_PLACE, id=trial_id)), None)


def event_counts(tx: Transaction, trial: ListedTrial) -> list[EventCount]:
    return tx.rows(EventCount, _EVENTS, id=trial.session_id, number=trial.number)


def last_shown_from(tx: Transaction, stimulus_id: int) -> int | None:
    """The stored set in which a stimulus can still be seen, once no present set holds it."""
    set_id: int | None = tx.value(_LAST_SET, id=stimulus_id)
    return set_id


def latest_actions(tx: Transaction, *, size: int, skipped: int) -> list[Action]:
    return tx.rows(Action, _ACTIONS, size=size, skipped=skipped)


def sessions_of_claims(tx: Transaction) -> list[tuple[int, int | None]]:
    return tx.tuples(_CLAIMS)


def ids_and_codes(tx: Transaction) -> list[str]:
    """Everyone's, since they are read only to be masked."""
    return tx.column(_IDS_AND_CODES)


def ids_stamp(tx: Transaction) -> object:
    """Changes whenever an id or a code is added or erased, and is far quicker than reading them."""
    return tx.tuples(_IDS_STAMP)


@lru_cache(maxsize=64)
def _search(show: str, by_text: bool, group: str) -> tuple[Statement, Statement]:
    """The statements for a page of matches, and for their count by kind."""
    wanted = [FILTERS.get(show, _flagged(flags.c.flag == show)), *[_MATCHES] * by_text]
    wanted += [present.c.between_levels == group] * bool(group)
    found = _SESSIONS.where(sessions.c.kind == _KIND, *wanted).order_by(sessions.c.id.desc())
    counted = sa.select(sessions.c.kind, sa.func.count()).select_from(_NAMED).where(*wanted)
    return found.limit(_SIZE).offset(_SKIPPED), counted.group_by(sessions.c.kind)


def _pattern(text: str) -> str:
    return "%" + re.sub("[!%_]", r"!\g<0>", text.lower()) + "%"
