"""A session's row, held locked for the length of a transaction."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.sessions.questions import Questions, questions_of
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

log = logging.getLogger("attention_mnist")


class UnknownToken(Exception):
    """No session has this token."""


@dataclass
class Session:
    study: Study
    tx: Transaction
    now_s: float
    # From here on, the columns of the row.
    id: int
    token: str
    participant_id: int
    batch_id: int
    kind: str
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
    withdrawn_at_s: float | None
    expires_at_s: float

    @cached_property
    def batch(self) -> Batch:
        return get_batch(self.tx, self.batch_id)

    @property
    def questions(self) -> Questions:
        return questions_of(self.study, self.batch)

    @property
    def may_still_answer(self) -> bool:
        """Finishing by the idle limit, or by our ending the session, leaves the questionnaire open."""
        unanswered = self.answers is None and self.withdrawn_at_s is None
        return self.outcome == "finished" and unanswered and not self.batch.trials_only

    def update(self, **columns: Any) -> None:
        self.tx.update("sessions", self.id, **columns)
        vars(self).update(columns)

    def move_to(self, stage: str, *, busy_for_s: float = 0, **columns: Any) -> None:
        """Each new stage restarts the idle limit, so that clicks and choices need not touch this row."""
        expires_at_s = self.now_s + busy_for_s + self.study.settings.session.idle_limit_s
        self.update(stage=stage, expires_at_s=expires_at_s, **columns)

    def settle(self, outcome: Outcome) -> None:
        """Ends the session. Whoever has done every trial has finished, however they left."""
        if self.trials_done >= self.trials_planned and not (outcome == "vanished" and self._left_a_trial()):
            outcome = "finished"
        stage = "done" if outcome == "vanished" or self.batch.trials_only else "debrief"
        self.move_to(stage, outcome=outcome, left_from=self.stage, ended_at_s=self.now_s)
        log.info("%s session %d: %s after %d trials", self.kind, self.id, outcome, self.trials_done)

    def _left_a_trial(self) -> bool:
        """Upkeep closed their last trial for them, and they never went on from it."""
        status = self.tx.value(
            "SELECT status FROM trials WHERE session_id = :id AND number = :number",
            id=self.id,
            number=self.trials_done,
        )
        return bool(self.stage == "rest" and status == "abandoned")


_COLUMNS = ", ".join(field.name for field in fields(Session)[3:])


def lock_session(study: Study, tx: Transaction, *, token: str = "", session_id: int = 0) -> Session:
    column, value = ("id", session_id) if session_id else ("token", token)
    rows = tx.tuples(f"SELECT {_COLUMNS} FROM sessions WHERE {column} = :value{tx.for_update}", value=value)
    if not rows:
        raise UnknownToken
    return Session(study, tx, study.clock(), *rows[0])


@contextmanager
def open_session(study: Study, *, token: str = "", session_id: int = 0) -> Iterator[Session]:
    with study.database.write() as tx:
        yield lock_session(study, tx, token=token, session_id=session_id)
