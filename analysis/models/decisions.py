"""The four decisions of an episode, each as a context and options: how many classes, which, when and where.

Everything here comes from views and from the player's own earlier pauses.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter

from attention_mnist.analysis.measures.maps import Floats
from attention_mnist.analysis.models import features
from attention_mnist.analysis.models.exemplars import Exemplars
from attention_mnist.analysis.models.mixture import Indices, Singles
from attention_mnist.core.task import View

PACE_STEP = 0.125
PACES = np.arange(-2.75, 3, PACE_STEP, dtype=np.float32)  # from 0.1 to 330 s


def pace_of(seconds: ArrayLike) -> Floats:
    """A scale that is finest around the usual 4 s, and still reaches minutes."""
    return np.asarray(np.arcsinh(2 * np.log(np.maximum(seconds, 1e-3) / 4)).clip(PACES[0], PACES[-1]))


def seconds_of(pace: Floats) -> Floats:
    return np.asarray(4 * np.exp(np.sinh(pace) / 2))


class Moment:
    """Trials at the same step. With `by_name`, habits may belong to single classes."""

    def __init__(self, views: Sequence[View], exemplars: Exemplars, by_name: bool) -> None:
        self.now, self._by_name = features.Situations(views, exemplars), by_name

    def context(self, pauses_s: Floats) -> Singles:
        """The pauses so far are by view × pause, and NaN where unknown."""
        paces = np.nan_to_num(pace_of(pauses_s))
        # The first pause is far longer than the others, and would hide how steady they are.
        return np.hstack([self._so_far, _columns([paces[:, :1].sum(axis=1), *_summaries(paces[:, 1:])])])

    def sizes(self) -> Singles:
        size, last = np.arange(1, self._last.shape[1] + 1), self._last.sum(axis=1, keepdims=True)
        return _options([size == 1, size == 2, size == size[-1], np.log(size), size == last, size > last])

    def classes(self) -> Singles:
        """The first feature is how well the class fits what has been seen."""
        now = self.now
        names = np.eye(self._last.shape[1]) if self._by_name else np.empty(0)
        evidence = np.moveaxis(features.class_features(now), 2, 0)
        return _options([now.beliefs[:, -1].mean(axis=1), *evidence, *names, 3 * self._last])

    def paces(self, pauses_s: Floats) -> Singles:
        earlier = np.nan_to_num(pace_of(pauses_s)) if pauses_s.size else np.zeros((self.now.count, 1))
        usual = [
            earlier[:, -1],
            earlier[:, -3:].mean(axis=1),
            np.median(earlier, axis=1),
            earlier.min(axis=1),
        ]
        gaps = [PACES - each[:, None].astype(np.float32) for each in usual]
        bumps = [2 * np.exp(-8 * gap**2) for gap in gaps]
        steps = [2 * np.tanh(5 * (PACES - edge)) for edge in (-1.75, -1.25, -0.9, -0.6, 0, 1, 2.25, 2.7)]
        return _options([PACES, *steps, *gaps, *map(abs, gaps), *bumps])

    def cells(self, cells: Indices, part: slice = slice(None)) -> Singles:
        """For these cells (view × cell, counted row by row) of that part of the views."""
        now = self.now
        board, patch = now.board, np.float32(now.rules.patch_cells)
        row, col = (each.astype(np.float32) for each in np.divmod(cells, board.cols))
        columns: list[ArrayLike] = [4 * row / board.rows - 2, 4 * col / board.cols - 2]
        anchors = features.anchors(now)[part].astype(np.float32)
        for at in range(anchors.shape[1]):
            down, across = (row - anchors[:, at, :1]) / patch, (col - anchors[:, at, 1:]) / patch
            far = np.sqrt(down**2 + across**2)
            columns += [far / 2, 2 * np.exp(-2 * far)]
            if at == 0:
                columns += [down / 2, across / 2, abs(down) / 2, abs(across) / 2, down == 0, across == 0]
                columns += [np.exp(-5 * abs(down)), np.exp(-5 * abs(across)), np.exp(-8 * (far - 1) ** 2)]
        fresh = np.take_along_axis(self._fresh[part], cells, axis=1)
        columns += [3 * fresh - 2, fresh > 0.99, fresh < 0.3]
        maps = self._maps[part][np.arange(len(cells))[:, None], cells]
        return np.concatenate([maps * np.float32(2 / 255), _options(columns)], axis=2)

    def likely_cells(self) -> Floats:
        """By view × cell, a rough guess at the next click. Rivals to learn against are drawn from it."""
        now = self.now
        far = np.hypot(now.down[:, -1], now.across[:, -1]) / now.rules.patch_cells
        usual = now.means.mean(axis=0)
        chances = ((usual / usual.max() + 0.08) * (1 + 3 * np.exp(-(far**2) / 2))).reshape(now.count, -1)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    @cached_property
    def _maps(self) -> np.ndarray:
        return features.cell_features(self.now)

    @cached_property
    def _fresh(self) -> Singles:
        """By view × cell, the share of a square glimpse there that would be new."""
        hidden, side = (~self.now.revealed).astype(np.float32), self.now.rules.patch_cells
        return np.asarray(uniform_filter(hidden, (1, side, side), mode="constant")).reshape(len(hidden), -1)

    @cached_property
    def _last(self) -> Singles:
        return np.asarray(self.now.chosen[:, -1:].sum(axis=1))

    @cached_property
    def _so_far(self) -> Singles:
        now = self.now
        moves = np.diff(now.clicks, axis=1) / now.rules.patch_cells
        usual = now.means.mean(axis=0)
        histories = [
            np.linalg.norm(moves, axis=2),
            abs(moves).min(axis=2),
            np.diff(now.masks.sum(axis=(2, 3))) / now.rules.patch_cells**2,
            usual[now.clicks[:, 1:, 0], now.clicks[:, 1:, 1]] / usual.max(),
        ]
        kept = (now.chosen == now.chosen[:, -1:]).all(axis=2)
        columns: list[ArrayLike] = [each for history in histories for each in _summaries(history)]
        columns += [*(now.clicks[:, -1] / now.means.shape[1:]).T, now.glimpses == 1, now.glimpses == 2]
        columns += [np.log1p(kept[:, ::-1].cumprod(axis=1).sum(axis=1)), now.chosen.any(axis=1).sum(axis=1)]
        columns += [*(self._last[:, None] * now.beliefs[:, -1]).sum(axis=2).T]
        columns += [(now.expected * ~now.revealed).sum(axis=(1, 2)) / usual.sum()]
        columns += [*self._last.T] if self._by_name else []
        return np.hstack([features.trial_features(now), _columns(columns)])


def _summaries(history: np.ndarray) -> list[np.ndarray]:
    history = history if history.size else np.zeros((len(history), 1))
    spreads = [summary(history, axis=1) for summary in (np.mean, np.median, np.std, np.min, np.max)]
    return [history[:, -1], history[:, -3:].mean(axis=1), *spreads]


def _columns(columns: Sequence[ArrayLike]) -> Singles:
    return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32)


def _options(columns: Sequence[ArrayLike]) -> Singles:
    return _columns([*columns, 1])
