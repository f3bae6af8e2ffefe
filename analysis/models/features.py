"""Turns views into the learned predictors' inputs. The views of one call are all at the same step."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from attention_mnist.analysis.models.exemplars import Exemplars
from attention_mnist.analysis.models.mixture import Singles
from attention_mnist.core.task import Image, Mask, View, aperture, patch_masks

RECENT = 3  # clicks and choices that are given one by one
ANCHORS = RECENT + 1
TRIAL_FEATURES, CLASS_FEATURES, CELL_FEATURES = 33, 48, 20


class Situations:
    """Views as arrays, with the view along the first axis."""

    def __init__(self, views: Sequence[View], exemplars: Exemplars) -> None:
        self.board, self.rules = board, rules = views[0].board, views[0].rules
        self.count, self.glimpses = len(views), len(views[0].clicks)
        self.means = board.class_means / np.float32(255)
        self.canvas: Image = np.stack([view.canvas for view in views])
        self.clicks = np.array([view.clicks for view in views])  # view × glimpse × (row, col)
        chosen = [[name in choice for choice in view.choices for name in board.classes] for view in views]
        self.chosen = np.array(chosen, dtype=np.float32).reshape(self.count, -1, len(board.classes))
        self.down = (
            np.arange(board.rows)[:, None] - self.clicks[..., 0, None, None]
        )  # view × glimpse × row × 1
        self.across = np.arange(board.cols) - self.clicks[..., 1, None, None]
        row, col = np.moveaxis(self.clicks, 2, 0)
        self.patches = patch_masks(
            row, col, rules.patch_cells, rows=board.rows, cols=board.cols, shape=rules.aperture
        )
        self.masks: Mask = np.stack(list(accumulate(self.patches.swapaxes(0, 1), np.logical_or)), axis=1)
        self.revealed = self.masks[:, -1]
        self.ink = self.canvas * self.revealed / np.float32(255)
        suggested = [exemplars.suggest(self.canvas, self.masks[:, at]) for at in range(self.glimpses)]
        self.beliefs = np.stack(
            [belief for belief, _ in suggested], axis=1
        )  # view × glimpse × sharpness × class
        self.expected = suggested[-1][1] / np.float32(255)

    def at_clicks(self, maps: NDArray[np.floating]) -> Singles:
        """Each view's map under each of its clicks."""
        return np.asarray(
            maps[np.arange(self.count)[:, None], self.clicks[..., 0], self.clicks[..., 1]], np.float32
        )

    def near(self, maps: ArrayLike, patches: float) -> Singles:
        """A Gaussian blur whose width is given in patches."""
        down, across = (
            np.exp(
                -0.5 * (np.subtract.outer(*2 * [np.arange(size)]) / (patches * self.rules.patch_cells)) ** 2
            )
            for size in self.means.shape[1:]
        )
        down, across = ((each / each.sum(axis=1).max()).astype(np.float32) for each in (down, across))
        return np.asarray(down @ np.asarray(maps, dtype=np.float32) @ across)


def trial_features(now: Situations) -> Singles:
    """By view × feature: how far the trial is, how clear the image, and the person's habits so far."""
    patch_area = int(aperture(now.rules.patch_cells, now.rules.aperture).sum())
    ink_in_patch = np.einsum("vgrc,vrc->vg", now.patches, now.ink) / patch_area
    fresh = np.diff(now.masks.sum(axis=(2, 3)), prepend=0) / patch_area
    moves = np.diff(now.clicks, axis=1) / now.rules.patch_cells
    strides = np.linalg.norm(moves, axis=2)
    straight = abs(moves).min(axis=2) < 0.3
    switched = (np.diff(now.chosen, axis=1) != 0).any(axis=2)
    support = (now.chosen * now.beliefs[:, : now.chosen.shape[1], 1]).sum(axis=2)
    certainty = now.beliefs[:, :, 1].max(axis=2)
    histories = [
        ink_in_patch,
        now.at_clicks(now.ink),
        fresh,
        strides / 2,
        straight,
        switched,
        support,
        certainty,
    ]
    histories.append(np.log(now.chosen.sum(axis=2)))
    columns = [np.full(now.count, value) for value in (now.glimpses / now.rules.episodes, 1 / now.glimpses)]
    columns += [
        each for history in histories for each in (_back(history, 1), _back(history, 2), _mean(history))
    ]
    columns += [_back(moves[..., axis], back) / 2 for axis in (0, 1) for back in (1, 2)]
    return np.stack(columns, axis=-1, dtype=np.float32)


def class_features(now: Situations) -> Singles:
    """By view × class × feature: the evidence for the class, and signs that the person has it in mind."""
    columns = []
    for belief in np.moveaxis(now.beliefs, 2, 0):
        logs = np.log(belief + 1e-4) / 4
        columns += [belief[:, -1], logs[:, -1], _back(belief, 2), _back(logs, 2), _mean(belief), _mean(logs)]
    means = now.means.reshape(len(now.means), -1)
    for mask in (now.revealed, now.patches[:, -1], now.masks[:, max(now.glimpses - 2, 0)]):
        cells, ink = (each.reshape(now.count, -1).astype(np.float32) for each in (mask, now.ink * mask))
        overlap, own, theirs = ink @ means.T, (ink**2).sum(axis=1, keepdims=True), cells @ (means**2).T
        cosine = overlap / np.sqrt(own * theirs + 1e-3)
        error = (own - 2 * overlap + theirs) / cells.sum(axis=1, keepdims=True)
        columns += [cosine, softmax(20 * cosine, axis=1), 8 * (error - error.min(axis=1, keepdims=True))]
    # People click on the background, which is the mean of their last choice, so clicks betray the choice.
    for under in _click_evidence(now):
        columns += [
            *(_back(under, back) for back in range(1, RECENT + 1)),
            _mean(under),
            softmax(under.sum(axis=1), axis=1),
        ]
    columns += [*(_back(now.chosen, back) for back in range(1, RECENT + 1)), _mean(now.chosen)]
    columns.append(now.chosen.any(axis=1))
    return np.stack(columns, axis=-1, dtype=np.float32)


def _click_evidence(now: Situations) -> list[Singles]:
    """By view × click × class, the log density of the class's mean under each free click.

    Once over the whole board, and once over the cells that were still hidden.
    """
    weight = now.means + np.float32(0.05)
    under = np.moveaxis(weight[:, now.clicks[:, 1:, 0], now.clicks[:, 1:, 1]], 0, 2)
    open_cells = np.where(now.masks[:, :-1], np.float32(0.1), np.float32(1))
    hidden = np.tensordot(open_cells, weight, ((2, 3), (1, 2))) / open_cells.sum(axis=(2, 3))[..., None]
    return [np.log(under / weight.mean(axis=(1, 2))), np.log(under / hidden)]


def cell_features(now: Situations) -> Image:
    """By view × cell × feature, in bytes to save memory: what is shown, known and expected near each cell."""
    chosen = now.chosen[:, -1] / now.chosen[:, -1].sum(axis=1, keepdims=True)
    background, hidden = np.tensordot(chosen, now.means, 1), ~now.revealed
    belief = now.beliefs[:, -1, 0]
    spread = np.tensordot(belief, now.means**2, 1) - np.tensordot(belief, now.means, 1) ** 2
    distance = np.maximum(abs(now.down).astype(np.int16), abs(now.across).astype(np.int16))
    reach = np.float32(2 * now.rules.patch_cells)
    last_ink = now.ink * now.patches[:, -1]
    maps = [
        background,
        np.sqrt(background),
        now.revealed,
        now.ink,
        now.expected,
        np.sqrt(now.expected),
        3 * np.sqrt(abs(spread)),
        *(now.near(hidden, width) for width in (0.3, 0.7)),
        *(2 * now.near(background * hidden, width) for width in (0.3, 0.8)),
        *(2 * now.near(now.expected * hidden, width) for width in (0.3, 0.8)),
        *(np.sqrt(now.near(now.ink, width)) for width in (0.25, 0.6)),
        np.sqrt(now.near(last_ink, 0.4)),
        distance.min(axis=1) / reach,
        distance.min(axis=1) == 0,
        (now.down == 0).sum(axis=1) / np.float32(4),
        (now.across == 0).sum(axis=1) / np.float32(4),
    ]
    features = np.empty((*now.canvas.shape, len(maps)), dtype=np.uint8)
    for at, each in enumerate(maps):
        features[..., at] = np.clip(each * np.float32(255), 0, 255)
    return features.reshape(now.count, -1, len(maps))


def anchors(now: Situations) -> NDArray[np.int64]:
    """By view × anchor × (row, col): the latest clicks, then where repeating the last move would lead."""
    latest = now.clicks[:, np.maximum(now.glimpses - 1 - np.arange(RECENT), 0)]
    return np.concatenate([latest, 2 * latest[:, :1] - latest[:, 1:2]], axis=1)


def _back(history: np.ndarray, steps: int) -> np.ndarray:
    """The entry so many steps from the end of each view's history, or zero if there is none."""
    return history[:, -steps] if history.shape[1] >= steps else 0 * history.sum(axis=1)


def _mean(history: np.ndarray) -> np.ndarray:
    return np.asarray(history.sum(axis=1) / max(history.shape[1], 1))
