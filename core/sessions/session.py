"""A session's row, held locked for the length of a transaction."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from attention_mnist.core.payments.earnings import Owed, owed
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.recruiter import Arrival
from attention_mnist.core.sessions.assignment import read_schedule
from attention_mnist.core.sessions.questions import Questions, questions_of
from attention_mnist.core.sessions.task import Task, Trial, task_named
from attention_mnist.core.store.sessions import (
    Outcome,
    SessionRow,
    identity_of,
    locked_session_row,
    update_session,
)
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import trial_row
from attention_mnist.core.study import Study

log = logging.getLogger("attention_mnist")


class UnknownToken(Exception):
    """No session has this token."""


@dataclass
class Session(SessionRow):
    study: Study
    tx: Transaction
    now_s: float
    new_trial: Trial | None = None  # which it has started in this transaction

    @cached_property
    def batch(self) -> Batch:
        return get_batch(self.tx, self.batch_id)

    def batch_for(self, trial_number: int) -> Batch:
        """Under that trial's condition. Practice has the first trial's, and the end the last one's."""
        if not self.schedule:
            return self.batch
        names = read_schedule(self.schedule)
        return self.batch.under(names[min(max(trial_number, 1), len(names)) - 1])

    @property
    def task(self) -> Task:
        return task_named(self.batch.terms.task)

    @property
    def arrival(self) -> Arrival:
        """Who they were to their recruiter."""
        if not (who := identity_of(self.tx, self.id)):
            return Arrival()
        return Arrival(
            who.worker_id, who.assignment_id, bool(self.provisional), details=json.loads(who.details)
        )

    @property
    def owed(self) -> Owed:
        assert self.outcome is not None
        return owed(
            self.batch.terms,
            self.outcome,
            trials_done=self.trials_done,
            trials_finished=self.trials_finished,
            score=self.score,
        )

    @property
    def questions(self) -> Questions:
        return questions_of(self.study, self.batch_for(1))

    @property
    def may_still_answer(self) -> bool:
        """Finishing by the idle limit, or by our ending the session, leaves the questionnaire open."""
        unanswered = self.answers is None and self.withdrawn_at_s is None
        return self.outcome == "finished" and unanswered and not self.batch.trials_only

    def update(self, **columns: Any) -> None:
        update_session(self.tx, self.id, **columns)
        vars(self).update(columns)

    def move_to(self, stage: str, *, busy_for_s: float = 0, **columns: Any) -> None:
        """Each new stage restarts the idle limit, so that the steps of a trial need not touch this row."""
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
        """A background job closed their last trial for them, and they never went on from it."""
        trial = trial_row(self.tx, self.id, self.trials_done)
        return self.stage == "rest" and trial is not None and trial.status == "abandoned"


def lock_session(study: Study, tx: Transaction, *, token: str = "", session_id: int = 0) -> Session:
    if not (row := locked_session_row(tx, token=token, session_id=session_id)):
        raise UnknownToken
    return Session(**vars(row), study=study, tx=tx, now_s=study.clock())


@contextmanager
def open_session(study: Study, *, token: str = "", session_id: int = 0) -> Iterator[Session]:
    with study.database.write() as tx:
        yield lock_session(study, tx, token=token, session_id=session_id)
