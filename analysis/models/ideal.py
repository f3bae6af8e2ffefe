"""The near-ideal observer: Bayesian belief, and the glimpse that is expected to say most about the class.

Its belief is over the styles of `mixture`. To choose a glimpse it imagines images from that belief, and takes
the one of a few shortlisted patches that leaves the least uncertainty about their classes. It looks one
glimpse ahead and its model of handwriting is imperfect, so it is a yardstick and not a bound.
"""

from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np
from scipy.special import softmax

from attention_mnist.analysis.models.geometry import glimpse_centres
from attention_mnist.analysis.models.memory import SURE_ENOUGH, Memory, continues
from attention_mnist.analysis.models.mixture import (
    TAIL,
    Belief,
    Indices,
    Mixture,
    Singles,
    covariance_of,
    fit_mixture,
    log_density,
    whitening_of,
)
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.task import Cell, View, revealed_mask
from attention_mnist.core.task.rules import Shape

VERSION = 1  # raise it with any change that makes a cached mixture stale
STYLES_AHEAD = 48  # styles that stand for the belief when looking ahead
STYLES_WHEN_SURE = 16
IMAGINED_IMAGES = 192
SHORTLIST = 12
SURE = 0.999  # past this, looking ahead is not worth its time
DOUBT = 0.5  # exponent that gives unlikely classes a hearing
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
        self._first_cell = cache(partial(_best_cell, self._prior, 0))  # the same in every trial

    def click(self, view: View) -> tuple[int, int]:
        belief, rules = self._belief(view), view.rules
        shape = view.board.rows, view.board.cols, rules.patch_cells, rules.aperture
        return _best_cell(belief, len(view.clicks), *shape) if view.clicks else self._first_cell(*shape)

    def choose(self, view: View) -> list[str]:
        return [view.board.classes[self._belief(view).class_log_probabilities().argmax()]]

    def is_sure(self, view: View) -> bool:
        return bool(self._belief(view).class_log_probabilities().max() >= np.log(SURE_ENOUGH))

    def _belief(self, view: View) -> Belief:
        view = self._memory.whole(view)
        done, belief = 0, self._prior
        if (latest := self._latest) and continues(view, latest[0]):
            done, belief = len(latest[0].clicks), latest[1]
        for cell in view.clicks[done:]:
            patch = revealed_mask(
                [cell],
                view.rules.patch_cells,
                rows=view.board.rows,
                cols=view.board.cols,
                shape=view.rules.aperture,
            )
            belief = belief.after(view.canvas, patch)
        self._latest = view, belief
        return belief


def _best_cell(belief: Belief, seed: int, rows: int, cols: int, patch_cells: int, shape: Shape) -> Cell:
    cells, patches = _candidates(rows, cols, patch_cells, shape)
    return cells[best_glimpse(belief, patches, np.random.default_rng(seed))]


def best_glimpse(belief: Belief, patches: Indices, rng: np.random.Generator) -> int:
    """Which of the patches (patch × cell) has the highest expected information about the class."""
    log_classes = belief.class_log_probabilities()
    sure = log_classes.max() > np.log(SURE)
    places, weight = _likely_styles(belief, log_classes, STYLES_WHEN_SURE if sure else STYLES_AHEAD)
    means, label, unseen = belief.means(places), belief.labels[places], ~belief.seen
    promise = (_disagreement(means, label, weight) * unseen)[patches].sum(axis=1)
    shortlist = np.argsort(-promise, kind="stable")[:SHORTLIST]
    if sure:
        return int(shortlist[0])
    cells = patches[shortlist, :: -(-patches.shape[1] // MOST_CELLS_AHEAD)]
    directions, noise = belief.variation(places, cells)
    means, directions = means[:, cells] * unseen[cells], directions * unseen[cells][..., None]
    source = _spread_over(weight, IMAGINED_IMAGES)
    imagined = _imagined(source, means, directions, noise, rng)
    evidence = _log_densities(imagined, means, directions, noise, TAIL + belief.seen.sum())
    posterior = softmax(evidence + np.log(weight)[:, None], axis=1)
    of_truth = (posterior * (label[:, None] == label[source])).sum(axis=1)
    return int(shortlist[np.log(of_truth + 1e-3).mean(axis=1).argmax()])


def _likely_styles(belief: Belief, log_classes: Singles, count: int) -> tuple[Indices, Singles]:
    """A weighted sample of the belief's styles, in which the best class never has all the weight."""
    rivals = np.minimum(log_classes, np.sort(log_classes)[-2:][0] + 4)
    weights = softmax(belief.log_posterior + (DOUBT * rivals - log_classes)[belief.labels])
    places, times = np.unique(_spread_over(weights, count), return_counts=True)
    weight = times * softmax((1 - DOUBT) * rivals)[belief.labels[places]]
    return places, (weight / weight.sum()).astype(np.float32)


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


def _imagined(
    source: Indices, means: Singles, directions: Singles, noise: Singles, rng: np.random.Generator
) -> Singles:
    """An image from each style of `source`, which is in order, by patch × cell × image."""
    styles, patches, cells, size = directions.shape
    variation = rng.standard_normal((len(source), size), dtype=np.float32)
    by_style = np.split(variation, np.searchsorted(source, np.arange(1, styles)))
    varied = [part @ each.reshape(-1, size).T for part, each in zip(by_style, directions, strict=True)]
    images = means[source] + np.concatenate(varied).reshape(-1, patches, cells)
    images += np.sqrt(noise[source, None, None]) * rng.standard_normal((len(source), 1, cells), np.float32)
    return np.asarray(images.transpose(1, 2, 0))


def _log_densities(
    imagined: Singles, means: Singles, directions: Singles, noise: Singles, freedom: float
) -> Singles:
    """By patch × style × imagined image."""
    styles, patches, cells = means.shape
    whitening, log_scale = whitening_of(covariance_of(directions, noise[:, None, None]))
    # With the means as one more column, one product for each patch serves all styles and images.
    affine = np.concatenate([whitening, -whitening @ means[..., None]], axis=3)
    images = np.concatenate([imagined, np.ones_like(imagined[:, :1])], axis=1)
    distance = np.empty((patches, styles, images.shape[2]), dtype=np.float32)
    for patch in range(patches):
        whitened = (affine[:, patch].reshape(-1, cells + 1) @ images[patch]).reshape(styles, cells, -1)
        np.einsum("sci,sci->si", whitened, whitened, out=distance[patch])
    return log_density(distance, log_scale.T[..., None], cells, freedom)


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
