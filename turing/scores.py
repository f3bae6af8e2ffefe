"""Accuracy by kind of question, with intervals, beside the blind guesser's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from attention_mnist.turing.blind import guess_blind
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.geometry import Flags, Indices
from attention_mnist.turing.questions import KINDS

_Z = 1.96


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


def score(exam: Exam, answers: Sequence[bool]) -> Scores:
    """Scores the answers to the exam's first questions, in order."""
    asked = [(place, step) for place, each in enumerate(exam.sequences) for step in each.steps][
        : len(answers)
    ]
    scenes = np.array([place for place, _ in asked])
    kinds = np.array([step.question.kind for _, step in asked])
    right = np.array([step.answer for _, step in asked]) == np.array(answers)
    blind = guess_blind([sequence.steps for sequence in exam.sequences]).best[: len(answers)]

    def score_of(chosen: Flags) -> Score:
        return Score(
            int(chosen.sum()),
            float(right[chosen].mean()),
            interval(right[chosen], scenes[chosen]),
            float(blind[chosen].mean()),
            interval(blind[chosen], scenes[chosen]),
        )

    by_kind: dict[str, Score] = {kind: score_of(kinds == kind) for kind in KINDS if kind in kinds}
    return Scores(**vars(score_of(np.ones_like(right))), scenes=len(np.unique(scenes)), by_kind=by_kind)


def interval(right: Flags, scenes: Indices) -> tuple[float, float]:
    """Wilson's 95% interval, widened by as much as mistakes cluster within scenes."""
    share, count = float(right.mean()), float(len(right))
    residuals = np.bincount(scenes, weights=right - share)
    if 0 < share < 1:
        count /= max(1.0, float(residuals @ residuals) / (count * share * (1 - share)))
    centre = (share * count + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)
