"""One answer to one question, whoever gave it and wherever it is stored."""

from collections.abc import Iterable
from typing import NamedTuple

from attention_mnist.core.store.exam_answers import StoredAnswer
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.turing.questions import History
from attention_mnist.turing.taking.scenes import key_of

RUN = "run"  # the kind of session of whoever took the exam through `turing run`


class Answer(NamedTuple):
    taker: str  # a participant's pseudonym, a person's --name, or a system's name
    is_system: bool
    session_kind: str  # pilot, simulated, rehearsal, live or RUN
    session: int | None  # this and `trial` are ids in a study
    counts: bool  # the session is neither excluded nor provisional
    trial: int | None
    scene: str
    scene_key: str  # the same wherever the scene has the same name, questions and truths
    position: int  # of the question in its scene, from 1
    kind: str  # of the question
    question: str
    answer: bool
    truth: bool
    estimate: float  # the engine's chance of a yes, before it heard the truth
    seconds: float | None


def as_answers(study: Study, tx: Transaction, stored: Iterable[StoredAnswer]) -> list[Answer]:
    answers = []
    for row in stored:
        details = study.stored_set(tx, row.set_id).by_name[row.stimulus].details
        asked = details["questions"][row.position - 1]
        answers.append(
            Answer(
                taker=row.pseudonym,
                is_system=False,
                session_kind=row.kind,
                session=row.session_id,
                counts=row.excluded_reason is None and not row.provisional,
                trial=row.trial_id,
                scene=details["scene"],
                scene_key=details["questions"][-1]["key"],
                position=row.position,
                kind=asked["kind"],
                question=asked["text"],
                answer=bool(row.answer),
                truth=asked["truth"],
                estimate=asked["estimate"],
                seconds=row.duration_s,
            )
        )
    return answers


def answers_in_order(
    taker: str, scene: str, steps: History, given: Iterable[bool], *, is_system: bool
) -> list[Answer]:
    """For what `turing run` was told about a scene's first questions."""
    scene_key = key_of(scene, steps)
    return [
        Answer(
            taker=taker,
            is_system=is_system,
            session_kind=RUN,
            session=None,
            counts=True,
            trial=None,
            scene=scene,
            scene_key=scene_key,
            position=position,
            kind=step.question.kind,
            question=step.question.text,
            answer=answer,
            truth=step.answer,
            estimate=step.estimate,
            seconds=None,
        )
        for position, (step, answer) in enumerate(zip(steps, given, strict=False), 1)
    ]
