"""How simulated participants click and choose. They know the class means, as backgrounds teach a person."""

import random

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.task import View

_PIXEL_NOISE = 110.0  # generous, since neighbouring cells are far from independent evidence
# A class this likely, as a share of the likeliest, stays chosen. Someone who never hedged would be right at
# the first glimpse, or wrong at the last, often enough to be flagged.
_DOUBT = 0.15


class Attentive:
    """Believes in the classes whose means fit the glimpses, and looks where the likely ones have ink."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def click(self, view: View) -> tuple[int, int]:
        ink = self._belief(view) @ view.board.class_means.reshape(len(view.board.classes), -1)
        pull = np.cumsum((ink + 10) ** 2 * np.where(view.revealed.ravel(), 0.001, 1))
        return divmod(int(pull.searchsorted(self._rng.random() * pull[-1])), view.board.cols)

    def choose(self, view: View) -> list[str]:
        belief = self._belief(view)
        likeliest = np.argsort(-belief)[: max(1, len(belief) // 4)]
        return [view.board.classes[index] for index in likeliest if belief[index] >= _DOUBT * belief.max()]

    def _belief(self, view: View) -> NDArray[np.float32]:
        misfit = np.square(view.board.class_means[:, view.revealed] - view.canvas[view.revealed]).sum(axis=1)
        likelihood: NDArray[np.float32] = np.exp((misfit.min() - misfit) / (2 * _PIXEL_NOISE**2))
        return likelihood / np.float32(likelihood.sum())


class Careless:
    """Clicks anywhere and picks anything."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def click(self, view: View) -> tuple[int, int]:
        return self._rng.randrange(view.board.rows), self._rng.randrange(view.board.cols)

    def choose(self, view: View) -> list[str]:
        return [self._rng.choice(view.board.classes)]
