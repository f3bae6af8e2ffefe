"""Accuracy by kind of question, with intervals, beside the blind guesser's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from attention_mnist.core.accuracy import accuracy_interval
from attention_mnist.turing.geometry import Flags
from attention_mnist.turing.questions import KINDS
from attention_mnist.turing.taking.answers import Answer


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
    failed_questions: int = 0  # that a system gave no valid answer to; they count as wrong


def blind_answer(estimate: float) -> bool:
    """The one baseline. It is fixed before any truth is seen, and is what the system `blind` answers."""
    return estimate > 0.5


def score(answers: Sequence[Answer]) -> Scores:
    """Scores one taker's answers."""
    _, scenes = np.unique([each.scene_key for each in answers], return_inverse=True)
    kinds = np.array([each.kind for each in answers])
    right = np.array([each.answer == each.truth for each in answers])
    blind = np.array([blind_answer(each.estimate) == each.truth for each in answers])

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
