"""Probabilities of whole sets of classes. Sets come as arrays of flags, by choice × class."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import comb

from attention_mnist.analysis.measures.maps import Floats, ratio
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.core.task import Board, Choice, Mask


def members(board: Board, choices: Iterable[Choice]) -> Mask:
    flags = [[name in choice for name in board.classes] for choice in choices]
    return np.array(flags, dtype=np.bool_).reshape(-1, len(board.classes))


class Repeating:
    """Two baselines that repeat the last choice as often as people did, and else choose another set.

    Each count starts from one made-up choice, so that nothing is impossible however few the trials.
    """

    def __init__(self, trials: Sequence[PersonsTrial]) -> None:
        classes = len(trials[0].board.classes)
        # By whether the last set had several classes: the repeats at 0, and then the changes by their size.
        counts = np.zeros((2, classes + 1))
        for trial in trials:
            for last, chosen in pairwise(trial.progress.choices):
                counts[int(len(last) > 1), 0 if set(chosen) == set(last) else len(chosen)] += 1
        self._rate = (counts[:, 0].sum() + 0.5) / (counts.sum() + 1)
        self._rates = (counts[:, 0] + self._rate) / (counts.sum(axis=1) + 1)
        self._sizes = np.arange(1, classes + 1)
        self._changes = counts[:, 1:] + 0.5**self._sizes

    def else_any(self, last: Mask, chosen: Mask) -> Floats:
        """All the other sets are equally likely, apart from the empty one."""
        others = 2.0 ** last.shape[1] - 2
        return _either(last, chosen, self._rate, 1 / others)

    def else_by_size(self, last: Mask, chosen: Mask) -> Floats:
        """Other sets are as large as people's were. Having one class or several before is told apart."""
        before, at = last.sum(axis=1), (np.arange(len(last)), chosen.sum(axis=1) - 1)
        several = (before > 1).astype(int)
        others = comb(last.shape[1], self._sizes) - (self._sizes == before[:, None])
        shares = self._changes[several] * (others > 0.5)
        changed = ratio(shares[at], shares.sum(axis=1) * others[at])
        return _either(last, chosen, self._rates[several], changed)


def _either(last: Mask, chosen: Mask, repeated: float | Floats, if_changed: float | Floats) -> Floats:
    return np.asarray(np.where((last == chosen).all(axis=1), repeated, (1 - repeated) * if_changed))


def from_class_probabilities(probabilities: Floats, chosen: Mask) -> Floats:
    """By the most even distribution over non-empty sets in which each class has its probability.

    That draws each class by itself, with its probability times a common scale, until one is drawn. Where the
    probabilities sum to 1 or less, the scale goes to 0 and only single classes are chosen.
    """
    wanted = probabilities.clip(1e-9, 1 - 1e-9)

    def any_drawn(scale: Floats) -> Floats:
        return np.asarray(-np.expm1(np.log1p(-scale * wanted).sum(axis=1, keepdims=True)))

    scale = np.ones((len(wanted), 1))
    for halving in range(1, 31):
        lower = scale - 0.5**halving
        scale = np.where(any_drawn(lower) <= lower, lower, scale)
    return np.asarray(
        np.where(chosen, scale * wanted, 1 - scale * wanted).prod(axis=1) / any_drawn(scale)[:, 0]
    )
