"""A generative model of each class's images, and what it believes after seeing some cells.

A class is a mixture of styles. A style is a mean image plus a few directions of variation (probabilistic
PCA), with heavy tails so that one odd stroke cannot rule a class out.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2

from attention_mnist.analysis.models.distortions import filled_up
from attention_mnist.analysis.models.training import cached_arrays
from attention_mnist.core.files import replacing
from attention_mnist.core.stimuli.datasets import Characters
from attention_mnist.core.task import Image, Mask

Singles = NDArray[np.float32]
Indices = NDArray[np.intp]

NOISE = 0.02  # variance of a cell that no direction explains
TAIL = 5.0  # degrees of freedom of the Student t
STYLES = 64
DIRECTIONS = 32
IMAGES_PER_STYLE = 62  # a class with fewer is filled up with distorted copies
NEIGHBOURS = 150
MOST_NUMBERS = 40_000_000  # a set with many classes or large images gets fewer styles
CLUSTERING_DIRECTIONS = 30
SHARE_KEPT = 0.5  # of the styles, from one glimpse to the next
FEWEST_STYLES = 8  # kept for each class, however unlikely it has become
CLOSE_NATS = 6  # a style so near the best always stays, so that a blank glimpse drops none
MOST_OPENING_CELLS = 49  # beyond this, sharing the first glimpse's work saves nothing


def as_ink(images: Image) -> Singles:
    """The square root makes the faint edge of a stroke count, which says where the stroke runs."""
    return np.sqrt(images / np.float32(255), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Mixture:
    styles: Singles  # class × style × cell × (directions, then the mean)
    log_weights: Singles  # class × style

    def save(self, path: Path) -> None:
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, styles=self.styles.astype(np.float16), log_weights=self.log_weights)

    @classmethod
    def load(cls, path: Path) -> "Mixture":
        with cached_arrays(path) as arrays:
            return cls(arrays["styles"].astype(np.float32), arrays["log_weights"])

    @cached_property
    def flat(self) -> Singles:
        """The styles of all classes in one row, as a belief numbers them."""
        return self.styles.reshape(-1, *self.styles.shape[2:])

    def prior(self) -> "Belief":
        styles, cells, size = self.flat.shape
        start = np.diag(np.append(np.ones(size - 1), TAIL) * NOISE).astype(np.float32)
        gram = np.broadcast_to(start, (styles, size, size))
        return Belief(
            self, np.arange(styles), gram, self.log_weights.ravel(), np.zeros(cells, dtype=np.bool_)
        )


@dataclass(frozen=True, eq=False)
class Belief:
    """The posterior over styles. Classes are equally likely beforehand, as they are in a study.

    Each glimpse drops styles that have become unlikely, which makes the next one cheaper.
    """

    mixture: Mixture
    kept: Indices  # the styles still followed, in order, with some of each class
    gram: Singles  # for each, the prior plus the products of [directions, error] over the seen cells
    log_posterior: Singles  # unnormalised
    seen: Mask

    @cached_property
    def labels(self) -> Indices:
        return self.kept // int(self.mixture.styles.shape[1])

    def after(self, image: Image, revealed: Mask) -> "Belief":
        """The belief once these cells are seen too."""
        cells = np.flatnonzero(revealed.ravel() & ~self.seen)
        if not len(cells):
            return self
        ink, seen, so_far = as_ink(image.ravel()[cells]), self.seen | revealed.ravel(), self.log_posterior
        if opens := not self.seen.any() and len(cells) <= MOST_OPENING_CELLS:
            means, whitening, log_scale = _opening(self.mixture, tuple(cells.tolist()))
            distance = ((whitening @ (ink - means)[..., None]) ** 2).sum(axis=(1, 2))
            so_far = so_far + log_density(distance, log_scale, len(cells), TAIL)
        likely = self._likely(so_far)
        kept = self.kept[likely]
        terms = self.mixture.flat[kept[:, None], cells]
        terms[..., -1] = ink - terms[..., -1]
        gram = self.gram[likely] + terms.swapaxes(1, 2) @ terms
        if opens:
            return Belief(self.mixture, kept, gram, so_far[likely], seen)
        # One Cholesky factor holds the determinant and, in its last pivot, the Mahalanobis distance.
        pivots = np.log(np.linalg.cholesky(gram).diagonal(axis1=1, axis2=2))
        likelihood = -pivots[:, :-1].sum(axis=1) - np.float32(TAIL + seen.sum()) * pivots[:, -1]
        return Belief(self.mixture, kept, gram, self.mixture.log_weights.ravel()[kept] + likelihood, seen)

    def class_log_probabilities(self) -> Singles:
        by_class = np.logaddexp.reduceat(self.log_posterior, self._class_starts)
        return np.asarray(by_class - np.logaddexp.reduce(by_class), dtype=np.float32)

    def means(self, places: Indices) -> Singles:
        """The image that the styles at these places of `kept` now expect."""
        gram = self.gram[places]
        amounts = np.linalg.solve(gram[:, :-1, :-1], gram[:, :-1, -1:])[..., 0]
        amounts = np.column_stack([amounts, np.ones_like(amounts[:, 0])])
        flat = self.mixture.flat
        return np.array([flat[style] @ each for style, each in zip(self.kept[places], amounts, strict=True)])

    def variation(self, places: Indices, cells: Indices) -> tuple[Singles, Singles]:
        """The directions in which they still let these cells vary, and the variance left over."""
        whitening, _ = whitening_of(self.gram[places])
        noise = whitening[:, -1, -1] ** -2 / np.float32(TAIL + self.seen.sum())
        scaled = whitening[:, :-1].swapaxes(1, 2) * np.sqrt(noise)[:, None, None]
        directions = self.mixture.flat[self.kept[places, None], cells.ravel()] @ scaled
        return directions.reshape(len(places), *cells.shape, -1), noise

    def _likely(self, log_posterior: Singles) -> Mask:
        ordered = np.sort(log_posterior)
        least = min(ordered[-math.ceil(len(ordered) * SHARE_KEPT)], ordered[-1] - CLOSE_NATS)
        place_in_class = np.arange(len(ordered)) - self._class_starts[self.labels]
        likely: Mask = log_posterior >= least
        likely[np.lexsort((-log_posterior, self.labels))[place_in_class < FEWEST_STYLES]] = True
        return likely

    @cached_property
    def _class_starts(self) -> Indices:
        return np.searchsorted(self.labels, np.arange(len(self.mixture.styles)))


@lru_cache(maxsize=2)
def _opening(mixture: Mixture, cells: tuple[int, ...]) -> tuple[Singles, Singles, Singles]:
    """What every style expects of a first glimpse. Most trials open at the same place, and share this."""
    terms = mixture.flat[:, cells]
    return terms[..., -1], *whitening_of(covariance_of(terms[..., :-1], np.float32(NOISE)))


def covariance_of(directions: Singles, noise: Singles | np.float32) -> Singles:
    covariance = directions @ directions.swapaxes(-1, -2)
    np.einsum("...cc->...c", covariance)[...] += noise
    return covariance


def whitening_of(covariances: Singles) -> tuple[Singles, Singles]:
    """The inverse of each matrix's Cholesky factor, and half its log determinant.

    Taking one row of all the matrices at a time is five times as fast as LAPACK on each small one in turn.
    """
    size = covariances.shape[-1]
    rows = np.ascontiguousarray(covariances.reshape(-1, size, size).transpose(1, 2, 0))
    inverse = np.zeros_like(rows)
    for at, row in enumerate(rows):
        done = inverse[:at, :at]
        lower = np.einsum("ikm,km->im", done, row[:at])
        inverse[at, at] = 1 / np.sqrt(row[at] - np.einsum("im,im->m", lower, lower))
        inverse[at, :at] = np.einsum("im,ikm->km", lower * -inverse[at, at], done)
    whitening = np.ascontiguousarray(inverse.transpose(2, 0, 1)).reshape(covariances.shape)
    return whitening, -np.log(whitening.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)


def log_density(distance: Singles, log_scale: Singles, cells: int, freedom: float) -> Singles:
    """Of a Student t at a squared Mahalanobis distance, less a constant."""
    return np.asarray(-log_scale - np.float32(freedom + cells) / 2 * np.log1p(distance / np.float32(freedom)))


def fit_mixture(
    characters: Characters,
    rng: np.random.Generator,
    styles: int = STYLES,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Mixture:
    classes = len(characters.classes)
    affordable = MOST_NUMBERS // (classes * characters.images[0].size * (DIRECTIONS + 1))
    styles = max(min(styles, affordable, 2 * len(characters) // classes), 1)
    fitted = []
    for label in range(classes):
        images = characters.images[characters.labels == label]
        fitted.append(
            _fit_class(filled_up(images, max(styles * IMAGES_PER_STYLE, NEIGHBOURS), rng), styles, rng)
        )
        report(label + 1, classes)
    return Mixture(*map(np.stack, zip(*fitted, strict=True)))


def _fit_class(images: Image, styles: int, rng: np.random.Generator) -> tuple[Singles, Singles]:
    """One class's styles and their log weights. A style is fitted to the images around a cluster."""
    ink = as_ink(images).reshape(len(images), -1)
    points = ink @ _main_directions(ink - ink.mean(axis=0), CLUSTERING_DIRECTIONS, unit=True)
    with warnings.catch_warnings(action="ignore"):  # an empty cluster only gets a small weight
        centres, cluster = kmeans2(
            points, points[rng.choice(len(points), styles, replace=False)], minit="matrix"
        )
    sizes = np.bincount(cluster, minlength=styles) + 1
    fitted = []
    for number, centre in enumerate(centres):
        distance = np.where(cluster == number, -1, ((points - centre) ** 2).sum(axis=1))
        near = ink[np.argsort(distance, kind="stable")[: max(NEIGHBOURS, sizes[number])]]
        mean = near.mean(axis=0)
        fitted.append(np.column_stack([_main_directions(near - mean, DIRECTIONS), mean]))
    return np.stack(fitted), np.log(sizes / sizes.sum()).astype(np.float32)


def _main_directions(centred: Singles, count: int, *, unit: bool = False) -> Singles:
    """The leading principal components as columns, each as long as its standard deviation unless `unit`."""
    sketch = centred[np.linspace(0, len(centred) - 1, count + 8).astype(int)].T
    basis = np.linalg.qr(centred @ (centred.T @ (centred @ sketch))).Q
    reduced = basis.T @ centred
    found = reduced.T @ np.linalg.eigh(reduced @ reduced.T).eigenvectors[:, -count:]
    scale = np.linalg.norm(found, axis=0) + 1e-6 if unit else np.sqrt(len(centred))
    return np.asarray(found / scale, dtype=np.float32)
