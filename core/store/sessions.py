"""Sessions, and what belongs to one: its participant, identity, consent text and events."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.tables import (
    consent_texts,
    events,
    identities,
    participants,
    sessions,
    trials,
)
from attention_mnist.core.store.transaction import Transaction, columns_for, locking

Outcome = Literal["finished", "ended_by_us", "stopped_early", "failed_check", "vanished"]


@dataclass
class SessionRow:
    id: int
    token: str
    participant_id: int
    batch_id: int
    kind: Kind
    stage: str
    outcome: Outcome | None
    left_from: str | None
    trials_planned: int
    trials_done: int
    trials_finished: int
    score: float
    check_attempts: int
    answers: str | None
    completion_code: str
    consent_version: str | None
    provisional: bool
    excluded_reason: str | None
    started_at_s: float
    expires_at_s: float
    withdrawn_at_s: float | None
    forgotten_at_s: float | None
    schedule: str | None


class Identity(NamedTuple):
    recruiter: str
    worker_id: str
    assignment_id: str
    details: str  # JSON


class EarlierSession(NamedTuple):
    token: str
    batch_id: int
    participant_id: int
    outcome: Outcome | None
    trials_planned: int
    provisional: bool
    assignment_id: str


_ID = sa.bindparam("id", type_=sa.Integer)
_UNDER_WAY = sessions.c.outcome.is_(None)
_ROWS = sa.select(*columns_for(SessionRow, sessions))
_BY_ID = _ROWS.where(sessions.c.id == _ID)
_LOCKED_BY_ID = locking(_BY_ID)
_LOCKED_BY_TOKEN = locking(_ROWS.where(sessions.c.token == sa.bindparam("token")))
_TOKEN_OF_VISIT = sa.select(sessions.c.token).where(sessions.c.visit == sa.bindparam("visit"))
_IDENTITY = sa.select(*columns_for(Identity, identities)).where(identities.c.session_id == _ID)
_OF_WORKER = (
    sa.select(*columns_for(EarlierSession, sessions, identities))
    .join_from(identities, sessions)
    .where(
        identities.c.recruiter == sa.bindparam("recruiter"),
        identities.c.worker_id == sa.bindparam("worker_id"),
        sessions.c.kind == sa.bindparam("kind"),
    )
    .order_by(sessions.c.provisional, sessions.c.id)  # the first gives a person their pseudonym
)
_OVERDUE = sa.union(
    sa.select(trials.c.session_id).where(
        trials.c.status == "running", trials.c.deadline_at_s < sa.bindparam("deadline_before_s")
    ),
    sa.select(sessions.c.id).where(_UNDER_WAY, sessions.c.expires_at_s < sa.bindparam("now_s")),
)
_CONSENT_TEXT = sa.select(consent_texts.c.markdown).where(consent_texts.c.version == sa.bindparam("version"))
_EVENTS = sa.select(sa.func.count()).where(events.c.session_id == _ID)
_OFFLINE = _EVENTS.where(events.c.trial_number == sa.bindparam("number"), events.c.name == "offline")


def session_row(tx: Transaction, session_id: int) -> SessionRow | None:
    return tx.first(SessionRow, _BY_ID, id=session_id)


def locked_session_row(tx: Transaction, *, token: str = "", session_id: int = 0) -> SessionRow | None:
    if session_id:
        return tx.first(SessionRow, _LOCKED_BY_ID, id=session_id)
    return tx.first(SessionRow, _LOCKED_BY_TOKEN, token=token)


def lock_sessions_ahead(tx: Transaction, tokens: Iterable[str]) -> None:
    """For `locked_session_row` with each of these."""
    tx.read_ahead(_LOCKED_BY_TOKEN, [{"token": token} for token in tokens])


def insert_session(tx: Transaction, **columns: Any) -> int:
    return tx.insert_for_id(sessions, **columns)


def update_session(tx: Transaction, session_id: int, **columns: Any) -> None:
    tx.update(sessions, session_id, **columns)


def token_of_visit(tx: Transaction, visit: str) -> str | None:
    token: str | None = tx.value(_TOKEN_OF_VISIT, visit=visit)
    return token


def sessions_under_way(tx: Transaction, batch_id: int) -> list[int]:
    return tx.column(sa.select(sessions.c.id).where(sessions.c.batch_id == batch_id, _UNDER_WAY))


def overdue_sessions(tx: Transaction, *, now_s: float, deadline_before_s: float) -> list[int]:
    """Those past their idle limit, and those with a trial that still runs after so early a deadline."""
    return tx.column(_OVERDUE, now_s=now_s, deadline_before_s=deadline_before_s)


def insert_participant(tx: Transaction, pseudonym: str) -> int:
    return tx.insert_for_id(participants, pseudonym=pseudonym)


def identity_of(tx: Transaction, session_id: int) -> Identity | None:
    return tx.first(Identity, _IDENTITY, id=session_id)


def insert_identity(tx: Transaction, session_id: int, identity: Identity) -> None:
    tx.insert(identities, session_id=session_id, **identity._asdict())


def sessions_of_worker(tx: Transaction, recruiter: str, worker_id: str, kind: str) -> list[EarlierSession]:
    return tx.rows(EarlierSession, _OF_WORKER, recruiter=recruiter, worker_id=worker_id, kind=kind)


def consent_text(tx: Transaction, version: str | None) -> str | None:
    markdown: str | None = tx.value(_CONSENT_TEXT, version=version)
    return markdown


def keep_consent_text(tx: Transaction, version: str, markdown: str) -> None:
    tx.upsert(consent_texts, [{"version": version, "markdown": markdown}])


def count_events(tx: Transaction, session_id: int) -> int:
    return int(tx.value(_EVENTS, id=session_id))


def keep_event(tx: Transaction, **columns: Any) -> None:
    """One that is sent again is stored once."""
    tx.upsert(events, [columns])


def was_offline(tx: Transaction, session_id: int, trial_number: int) -> bool:
    return bool(tx.value(_OFFLINE, id=session_id, number=trial_number))
