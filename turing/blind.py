"""Guessers that never see the image. The better of them shows how predictable the questions are."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from attention_mnist.turing.geometry import Flags, Numbers
from attention_mnist.turing.questions import History, Question
from attention_mnist.turing.scores import blind_answer

_FOLDS = 5
_PENALTY = 3.0


class BlindGuesses(NamedTuple):
    """For each question of the sequences in order, whether the guesser was right."""

    estimate: Flags
    logistic: Flags

    @property
    def best(self) -> Flags:
        return max(self.estimate, self.logistic, key=np.count_nonzero)


def guess_blind(sequences: Sequence[History]) -> BlindGuesses:
    """The logistic model guesses each fifth of the scenes after being fitted on the other four."""
    steps = [step for history in sequences for step in history]
    truth = np.array([step.answer for step in steps], dtype=np.bool_)
    design = _design(sequences)
    fold = np.repeat(np.arange(len(sequences)) % _FOLDS, [len(history) for history in sequences])
    guesses = np.zeros_like(truth)
    for held_out in np.unique(fold):
        fitted = fold != held_out
        guesses[~fitted] = design[~fitted] @ _fit(design[fitted], truth[fitted]) > 0
    return BlindGuesses(np.array([blind_answer(step.estimate) for step in steps]) == truth, guesses == truth)


def _design(sequences: Sequence[History]) -> sparse.csr_array:
    numbering: dict[object, int] = {}
    values, columns, row_starts = [], [], [0]
    for history in sequences:
        counts: Counter[tuple[str, bool]] = Counter()
        found: list[Question] = []
        for step in history:
            for name, value in _features(step.question, step.estimate, found, counts):
                columns.append(numbering.setdefault((step.question.kind, name), len(numbering)))
                values.append(value)
            row_starts.append(len(values))
            counts[step.question.kind, step.answer] += 1
            if step.instantiates:
                found.append(step.question)
    return sparse.csr_array((values, columns, row_starts), shape=(len(row_starts) - 1, len(numbering)))


def _features(
    question: Question, estimate: float, found: list[Question], counts: Counter[tuple[str, bool]]
) -> Iterator[tuple[object, float]]:
    """Each has its own weight for each kind of question."""
    yield "kind", 1
    yield "estimate", 4 * (estimate - 0.5)
    for name, count in counts.items():
        yield name, math.log1p(count)
    topics = [f"{question.join} {name}" for name in question.attributes] or [question.relation]
    for topic in topics:
        yield topic, 1
    # For an instantiated object, the type and region are those of the question that singled it out.
    for side, search in enumerate([found[number - 1] for number in question.objects] or [question]):
        yield (side, search.type), 1
        yield (side, search.region), 1
        for topic in topics:
            yield (side, search.region, topic), 1


def _fit(design: sparse.csr_array, truth: Flags) -> Numbers:
    def loss(weights: Numbers) -> tuple[float, Numbers]:
        logits = design @ weights
        value = (np.logaddexp(0, logits) - truth * logits).sum() + _PENALTY / 2 * weights @ weights
        return value, design.T @ (special.expit(logits) - truth) + _PENALTY * weights

    start = np.zeros(design.shape[1])
    best: Numbers = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return best
