"""A tiny second task: yes-or-no questions about a digit, with a point for each right answer."""

import json
from typing import ClassVar

import sqlalchemy as sa

from attention_mnist.core.sessions.requests import Count, StepRequest
from attention_mnist.core.sessions.task import Start, Step, Task
from attention_mnist.core.store.columns import integer
from attention_mnist.core.store.tables import trials
from attention_mnist.core.store.trials import Result
from attention_mnist.core.task import OutOfOrder

RULES = json.dumps({"limits": [2, 6], "time_limit_s": 20})
answers = sa.Table("answers", sa.MetaData(), integer("trial_id"), integer("position"), integer("yes"))


class Answer(StepRequest):
    position: Count
    yes: bool


def given(trial):
    rows = sa.select(answers.c.yes).where(answers.c.trial_id == trial.id).order_by(answers.c.position)
    return trial.tx.column(rows)


def question(trial, position):
    """None after the last."""
    limits = json.loads(trial.rules)["limits"]
    return {"position": position, "is_above": limits[position]} if position < len(limits) else None


def answer(trial, request):
    if request.position >= (due := len(given(trial))):  # an earlier one is a repeat, and changes nothing
        trial.require_open()
        if request.position > due:
            raise OutOfOrder(f"Question {due} comes first.")
        trial.tx.insert(answers, trial_id=trial.id, position=due, yes=int(request.yes))
    return question(trial, request.position + 1)


class Quiz(Task):
    page = "quiz"
    steps: ClassVar = {"/api/quiz-answer": Step(Answer, answer)}

    def start(self, study, batch, stimulus_set):
        return Start(batch.terms.rules, json.loads(batch.terms.rules)["time_limit_s"])

    def view(self, trial):
        return question(trial, len(given(trial)))

    def result(self, trial, *, complete):
        truths = [int(trial.label) > limit for limit in json.loads(trial.rules)["limits"]]
        right = [yes == truth for yes, truth in zip(given(trial), truths, strict=False)]
        return Result(length=len(right), score=sum(right), right_at_end=complete and right[-1])

    def erase_steps(self, tx, session_id):
        of_session = sa.select(trials.c.id).where(trials.c.session_id == session_id)
        tx.run(answers.delete().where(answers.c.trial_id.in_(of_session)))
