"""How simulated participants click and choose. They know the class means, as backgrounds teach a person."""

import random
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.task import View

_PIXEL_NOISE = 110.0  # generous, since neighbouring cells are far from independent evidence
# A class this likely, as a share of the likeliest, stays chosen. Someone who never hedged would be right at
# the first glimpse, or wrong at the last, often enough to be flagged.
_DOUBT = 0.15
_SURE = 0.9
_PLACES = 32  # along a picture's longer side, among which the next look is drawn
_SPREAD = 0.18  # of looks about the middle, as a share of each side
_BLUR_WORTH = 0.02  # of a blurred place as evidence, beside a glimpsed one

_Values = NDArray[np.float32]


@runtime_checkable
class Paced(Protocol):
    """An observer that draws its steps at random, and their times too."""

    def seed(self, seed: int) -> None: ...

    def pause_s(self, view: View) -> float:
        """From the last click to the next, given the view with that click's choice. NaN if it cannot say."""


class Attentive:
    """Believes in the classes whose means fit the glimpses, and looks where the likely ones have ink."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._memory: tuple[NDArray[np.uint8], NDArray[np.bool_]] | None = None

    def click(self, view: View) -> tuple[int, int]:
        ink = self._belief(view) @ view.board.class_means.reshape(len(view.board.classes), -1)
        pull = (ink + 10) ** 2 * np.where(self._seen(view)[1].ravel(), 0.001, 1)
        return divmod(self._drawn(pull), view.board.cols)

    def choose(self, view: View) -> list[str]:
        belief = self._belief(view)
        likeliest = np.argsort(-belief)[: max(1, len(belief) // 4)]
        return [view.board.classes[index] for index in likeliest if belief[index] >= _DOUBT * belief.max()]

    def is_sure(self, view: View) -> bool:
        return bool(self._belief(view).max() >= _SURE)

    def _drawn(self, pull: NDArray[np.floating]) -> int:
        total = np.cumsum(pull)
        return int(total.searchsorted(self._rng.random() * total[-1]))

    def _belief(self, view: View) -> _Values:
        misfit = self._misfit(view)
        likelihood: _Values = np.exp((misfit.min() - misfit) / (2 * _PIXEL_NOISE**2))
        return likelihood / np.float32(likelihood.sum())

    def _misfit(self, view: View) -> _Values:
        values, seen = self._seen(view)
        misfit: _Values = np.square(view.board.class_means[:, seen] - values[seen]).sum(axis=1)
        return misfit

    def _seen(self, view: View) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The canvas and its revealed part, with the glimpses that have vanished remembered."""
        values, seen = view.canvas, view.revealed
        if view.rules.glimpses == "vanish" and view.clicks and self._memory:
            values, seen = np.where(seen, values, self._memory[0]), seen | self._memory[1]
        self._memory = values, seen
        return values, seen


class PictureViewer(Attentive):
    """Looks at what stands out and is near the middle, and tells classes by their colours.

    It gives the maps a plausible form. It is no model of where people look.
    """

    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self._glimpsed: dict[tuple[int, int], NDArray[np.uint8]] = {}  # the colour at each click

    def click(self, view: View) -> tuple[int, int]:
        rows, cols = view.board.rows, view.board.cols
        step = max(max(rows, cols) // _PLACES, 1)
        colours = view.canvas[::step, ::step].astype(np.float32)
        down, across = np.ogrid[0:rows:step, 0:cols:step]
        contrast = np.square(colours - colours.mean(axis=(0, 1))).sum(axis=2) + 100
        off_centre = ((down + step / 2) / rows - 0.5) ** 2 + ((across + step / 2) / cols - 0.5) ** 2
        pull = contrast * np.exp(-off_centre / (2 * _SPREAD**2))
        for row, col in view.clicks[-8:]:
            pull[(down - row) ** 2 + (across - col) ** 2 <= view.rules.radius_px**2] *= 0.05
        row, col = (
            step * each + self._rng.randrange(step) for each in divmod(self._drawn(pull), pull.shape[1])
        )
        return min(row, rows - 1), min(col, cols - 1)

    def _misfit(self, view: View) -> _Values:
        means, rows, cols = view.board.class_means, view.board.rows, view.board.cols
        side = means.shape[1]
        self._glimpsed = {at: self._glimpsed.get(at, view.canvas[at]) for at in view.clicks}
        misfit = np.zeros(len(means), dtype=np.float32)
        for (row, col), colour in self._glimpsed.items():
            misfit += np.square(means[:, row * side // rows, col * side // cols] - colour).sum(axis=1)
        if view.rules.background == "blur":
            middles = 2 * np.arange(side) + 1
            blurred = view.canvas[np.ix_(middles * rows // (2 * side), middles * cols // (2 * side))]
            misfit += _BLUR_WORTH * np.square(means - blurred).sum(axis=(1, 2, 3))
        return misfit


class Careless:
    """Clicks anywhere and picks anything."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def click(self, view: View) -> tuple[int, int]:
        return self._rng.randrange(view.board.rows), self._rng.randrange(view.board.cols)

    def choose(self, view: View) -> list[str]:
        return [self._rng.choice(view.board.classes)]

    def is_sure(self, view: View) -> bool:
        return self._rng.random() < 0.5
