"""The near-ideal observer: Bayesian belief, and the glimpse that is expected to say most about the class."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.special import softmax

from attention_mnist.analysis.models.geometry import glimpse_centres
from attention_mnist.analysis.models.memory import SURE_ENOUGH, Memory
from attention_mnist.analysis.models.mixture import TAIL, Belief, Indices, Mixture, Singles, fit_mixture
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.task import Cell, View, revealed_mask
from attention_mnist.core.task.rules import Shape

VERSION = 1  # raise it with any change that makes a cached mixture stale
STYLES_AHEAD = 96  # styles that stand for the belief when looking ahead
IMAGINED_IMAGES = 384
SHORTLIST = 12
SURE = 0.999  # past this, looking ahead is not worth its time
DOUBT = 0.5  # exponent that gives unlikely classes a hearing
NARROW_FROM = 4
MOST_CELLS_AHEAD = 49  # of a larger patch, only so many cells are imagined


def mixture_file(training: Training) -> Path:
    return training.cache_file("ideal", ".npz", VERSION)


def trained_mixture(training: Training) -> Mixture:
    path = mixture_file(training)
    if not path.exists():
        with training.progress(f"Fitting the near-ideal observer to {training.board.name}") as report:
            fit_mixture(training.images, np.random.default_rng(training.seed), report=report).save(path)
    return Mixture.load(path)


class IdealObserver:
    """Unless glimpses vanish, its answers depend on the view alone, and it can serve many trials at once."""

    def __init__(self, mixture: Mixture) -> None:
        self._prior = mixture.prior()
        self._latest: tuple[View, Belief] | None = None
        self._memory = Memory()

    def click(self, view: View) -> tuple[int, int]:
        belief = self._belief(view)
        cells, patches = _candidates(
            view.board.rows, view.board.cols, view.rules.patch_cells, view.rules.aperture
        )
        return cells[best_glimpse(belief, patches, np.random.default_rng(len(view.clicks)))]

    def choose(self, view: View) -> list[str]:
        return [view.board.classes[self._belief(view).class_log_probabilities().argmax()]]

    def is_sure(self, view: View) -> bool:
        return bool(self._belief(view).class_log_probabilities().max() >= np.log(SURE_ENOUGH))

    def _belief(self, view: View) -> Belief:
        view = self._memory.whole(view)
        done, belief = 0, self._prior
        if (latest := self._latest) and _continues(view, latest[0]):
            done, belief = len(latest[0].clicks), latest[1]
        for number, cell in enumerate(view.clicks[done:], start=done + 1):
            patch = revealed_mask(
                [cell],
                view.rules.patch_cells,
                rows=view.board.rows,
                cols=view.board.cols,
                shape=view.rules.aperture,
            )
            belief = (belief.narrowed() if number >= NARROW_FROM else belief).after(view.canvas, patch)
        self._latest = view, belief
        return belief


def best_glimpse(belief: Belief, patches: Indices, rng: np.random.Generator) -> int:
    """Which of the patches (patch × cell) has the highest expected information about the class."""
    log_classes = belief.class_log_probabilities()
    sure = log_classes.max() > np.log(SURE)
    label, style, weight = _likely_styles(belief, log_classes, STYLES_AHEAD // 6 if sure else STYLES_AHEAD)
    means, directions, noise = belief.predictions(label, style)
    unseen = ~belief.seen
    promise = (_disagreement(means, label, weight) * unseen)[patches].sum(axis=1)
    shortlist = np.argsort(-promise, kind="stable")[:SHORTLIST]
    if sure:
        return int(shortlist[0])
    source = _spread_over(weight, IMAGINED_IMAGES)
    variation = rng.standard_normal((len(source), directions.shape[2]), dtype=np.float32)
    cells = patches[shortlist, :: -(-patches.shape[1] // MOST_CELLS_AHEAD)]
    means, directions = means[:, cells] * unseen[cells], directions[:, cells] * unseen[cells][..., None]
    imagined = means[source] + np.einsum("ipcd,id->ipc", directions[source], variation)
    imagined += np.sqrt(noise[source, None, None]) * rng.standard_normal(
        (len(source), 1, cells.shape[1]), dtype=np.float32
    )
    evidence = _log_densities(imagined, means, directions, noise, TAIL + belief.seen.sum())
    posterior = softmax(evidence + np.log(weight)[:, None, None], axis=0)
    of_truth = (posterior * (label[:, None] == label[source])[:, None]).sum(axis=0)
    return int(shortlist[np.log(of_truth + 1e-3).mean(axis=1).argmax()])


def _likely_styles(belief: Belief, log_classes: Singles, count: int) -> tuple[Indices, Indices, Singles]:
    """A weighted sample of styles, in which the best class never has all the weight."""
    rivals = np.minimum(log_classes, np.sort(log_classes)[-2:][0] + 4)
    weights = softmax(belief.log_posterior, axis=1) * softmax(DOUBT * rivals)[:, None]
    drawn, times = np.unique(_spread_over(weights.ravel(), count), return_counts=True)
    label, style = np.unravel_index(drawn, weights.shape)
    weight = times * softmax((1 - DOUBT) * rivals)[label]
    return label, style, (weight / weight.sum()).astype(np.float32)


def _spread_over(weights: Singles, count: int) -> Indices:
    """Systematic sampling: `count` positions, each as often as its weight says."""
    total = np.cumsum(weights, dtype=np.float64)
    return np.asarray(np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1]))


def _disagreement(means: Singles, label: Indices, weight: Singles) -> Singles:
    """For each cell, the variance between the classes' expected values."""
    members = (np.unique(label)[:, None] == label) * weight
    share = members.sum(axis=1)
    expected = members @ means / share[:, None]
    return np.asarray(share @ (expected - share @ expected) ** 2)


def _log_densities(
    imagined: Singles, means: Singles, directions: Singles, noise: Singles, freedom: float
) -> Singles:
    """By style × patch × imagined image."""
    size = means.shape[2]
    covariance = directions @ directions.swapaxes(2, 3) + noise[:, None, None, None] * np.eye(
        size, dtype=np.float32
    )
    lower = np.linalg.cholesky(covariance)
    whitened = np.linalg.inv(lower) @ (imagined.transpose(1, 2, 0) - means[..., None])
    distance = np.einsum("spci,spci->spi", whitened, whitened)
    log_scale = np.log(lower.diagonal(axis1=2, axis2=3)).sum(axis=2, keepdims=True)
    return np.asarray(-log_scale - np.float32(freedom + size) / 2 * np.log1p(distance / np.float32(freedom)))


@lru_cache(maxsize=8)
def _candidates(rows: int, cols: int, patch_cells: int, shape: Shape) -> tuple[list[Cell], Indices]:
    """Where to consider looking, and the cells of each patch."""
    cells = glimpse_centres(rows, cols, patch_cells)
    return cells, np.stack(
        [
            np.flatnonzero(revealed_mask([cell], patch_cells, rows=rows, cols=cols, shape=shape))
            for cell in cells
        ]
    )


def _continues(view: View, earlier: View) -> bool:
    return (
        view.rules == earlier.rules
        and view.clicks[: len(earlier.clicks)] == earlier.clicks
        and np.array_equal(view.canvas[earlier.revealed], earlier.canvas[earlier.revealed])
    )
