"""Taking an exam, as sessions see it. One scene is one trial, and each right answer is a point."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from pydantic import Field

from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.sessions.requests import Amount, Count, StepRequest
from attention_mnist.core.sessions.task import Start, State, Step, Task, Trial
from attention_mnist.core.settings.exam import ExamSettings
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.exam_answers import (
    Asked,
    GivenAnswer,
    delete_answers,
    insert_answer,
    judged_answers,
    questions_in,
    read_answers_ahead,
    trial_answers,
)
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import Result, TrialRow
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder
from attention_mnist.turing.taking import views


class ExamRules(ExamSettings):
    """What a batch keeps. The two further fields are for a person's sitting with `turing run`."""

    taker: str | None = None
    begun: dict[str, int] = Field({})  # by scene, how many questions an earlier sitting answered


class Answer(StepRequest):
    position: Count
    answer: bool
    duration_s: Amount | None = None


def answer(trial: Trial, request: Answer) -> State | None:
    questions, position = _questions(trial), request.position
    given = trial_answers(trial.tx, trial.id)
    # Another answer to an answered question is refused, so that nobody is told of one that was not stored.
    if not any((each.position, each.answer) == (position, request.answer) for each in given):
        now_s = trial.require_open()
        if position != (due := _due(trial, given)):
            raise OutOfOrder(f"The trial is at question {due}, not {position}.")
        given.append(GivenAnswer(position, request.answer, request.duration_s))
        insert_answer(
            trial.tx,
            trial_id=trial.id,
            position=position,
            answer=int(request.answer),
            duration_s=request.duration_s,
            answered_at_s=now_s,
        )
    return views.view_at(questions, position + 1, given) if position < len(questions) else None


class ExamTask(Task):
    page = "exam"
    steps: ClassVar = {"/api/answer": Step(Answer, answer)}

    def start(self, study: Study, batch: Batch, stimulus_set: StimulusSet) -> Start:
        return Start(batch.terms.rules, rules_of(batch.terms.rules).time_limit_s)

    def view(self, trial: Trial) -> State:
        """Only this brings the picture. The page keeps it from one answer to the next."""
        given = trial_answers(trial.tx, trial.id)
        view = views.view_at(_questions(trial), _due(trial, given), given)
        view["picture"] = views.data_url(trial.stimulus_set.by_name[trial.stimulus].picture)
        view["sitting"] = rules_of(trial.rules).taker is not None
        if get_batch(trial.tx, trial.batch_id).trials_only:  # its page comes without the instructions
            view["guide"] = _guide(trial.stimulus_set)
        return view

    def result(self, trial: Trial, *, complete: bool) -> Result:
        """A complete scene covers its stimulus, whether its answers were right or wrong."""
        right = judged_answers(trial.tx, trial.id, _questions(trial))
        return Result(len(right), min(sum(right), rules_of(trial.rules).most_points), complete)

    def read_ahead(self, tx: Transaction, trials: Sequence[TrialRow]) -> None:
        read_answers_ahead(tx, [each.id for each in trials])

    def erase_steps(self, tx: Transaction, session_id: int) -> None:
        delete_answers(tx, session_id)

    def review(self, trial: Trial, *, with_answer: bool) -> State:
        """The questions that were answered, the last one's truth among them, and no others."""
        if not (given := trial_answers(trial.tx, trial.id)):
            return {}
        questions, last = _questions(trial), given[-1].position
        return {
            "score": sum(each.answer == questions[each.position - 1]["truth"] for each in given),
            "max_score": len(given),
            "question": views.shown(questions, last),
            "history": views.history(questions[:last], given),
        }

    def terms(self, batch: Batch) -> State:
        rules = rules_of(batch.terms.rules)
        return {
            "time_limit_s": rules.time_limit_s,
            "most_points": rules.most_points,
            "sitting": rules.taker is not None,
        }

    def text_cases(self, study: Study, batch: Batch) -> list[str]:
        longest = max((len(item.details["questions"]) for item in study.sets[0].stimuli), default=0)
        return ["capped"] * (rules_of(batch.terms.rules).most_points < longest) + ["exam"]

    def tables(self, study: Study, kind: str) -> Mapping[str, Sequence[NamedTuple]]:
        from attention_mnist.turing.results import study_tables  # which reads this module's rules

        return study_tables(study, kind)

    def example(self, study: Study, batch: Batch) -> State:
        return _guide(study.sets[0])


@lru_cache(maxsize=64)
def rules_of(as_json: str) -> ExamRules:
    return ExamRules.model_validate_json(as_json)


def _questions(trial: Trial) -> list[Asked]:
    return questions_in(trial.stimulus_set, trial.stimulus)


def _due(trial: Trial, given: Sequence[GivenAnswer]) -> int:
    return 1 + (given[-1].position if given else rules_of(trial.rules).begun.get(trial.stimulus, 0))


def _guide(stimulus_set: StimulusSet) -> State:
    """The pictured examples come from the training scenes, as the practice scene that holds them does."""
    return next((item.details["guide"] for item in stimulus_set.with_role("practice")), {"terms": []})
