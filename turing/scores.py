"""Accuracy by kind of question, with intervals, beside the blind guesser's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from attention_mnist.core.accuracy import accuracy_interval
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.geometry import Flags
from attention_mnist.turing.questions import KINDS, Step


@dataclass(frozen=True)
class Score:
    questions: int
    accuracy: float
    interval: tuple[float, float]
    blind_accuracy: float
    blind_interval: tuple[float, float]


@dataclass(frozen=True)
class Scores(Score):
    scenes: int
    by_kind: dict[str, Score]


def blind_answer(step: Step) -> bool:
    """The one baseline. It is fixed before any truth is seen, and is what the system `blind` answers."""
    return step.estimate > 0.5


def score(exam: Exam, answers: Sequence[bool]) -> Scores:
    """Scores the answers to the exam's first questions, in order."""
    asked = [(place, step) for place, each in enumerate(exam.sequences) for step in each.steps][
        : len(answers)
    ]
    scenes = np.array([place for place, _ in asked])
    kinds = np.array([step.question.kind for _, step in asked])
    right = np.array([step.answer for _, step in asked]) == np.array(answers)
    blind = np.array([blind_answer(step) == step.answer for _, step in asked])

    def score_of(chosen: Flags) -> Score:
        return Score(
            int(chosen.sum()),
            float(right[chosen].mean()),
            accuracy_interval(right[chosen], scenes[chosen]),
            float(blind[chosen].mean()),
            accuracy_interval(blind[chosen], scenes[chosen]),
        )

    by_kind: dict[str, Score] = {kind: score_of(kinds == kind) for kind in KINDS if kind in kinds}
    return Scores(**vars(score_of(np.ones_like(right))), scenes=len(np.unique(scenes)), by_kind=by_kind)
