"""A generative model of each class's images, and what it believes after seeing some cells.

A class is a mixture of styles. A style is a mean image plus a few directions of variation (probabilistic
PCA), with heavy tails so that one odd stroke cannot rule a class out.
"""

import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp

from attention_mnist.analysis.models.distortions import filled_up
from attention_mnist.core.errors import UserError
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
FEWEST_STYLES = 8  # kept for each class, however unlikely it has become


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
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return cls(arrays["styles"].astype(np.float32), arrays["log_weights"])
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} is damaged. Delete it to train afresh.") from error

    def prior(self) -> "Belief":
        classes, styles, cells, size = self.styles.shape
        start = np.diag(np.append(np.ones(size - 1), TAIL) * NOISE).astype(np.float32)
        kept = np.tile(np.arange(styles), (classes, 1))
        gram = np.broadcast_to(start, (classes, styles, size, size))
        return Belief(self, kept, gram, self.log_weights, np.zeros(cells, dtype=np.bool_))


@dataclass(frozen=True, eq=False)
class Belief:
    """The posterior over styles. Classes are equally likely beforehand, as they are in a study."""

    mixture: Mixture
    kept: Indices  # class × style: the styles still followed
    gram: Singles  # for each, the prior plus the products of [directions, error] over the seen cells
    log_posterior: Singles  # unnormalised
    seen: Mask

    def after(self, image: Image, revealed: Mask) -> "Belief":
        """The belief once these cells are seen too."""
        cells = np.flatnonzero(revealed.ravel() & ~self.seen)
        if not len(cells):
            return self
        rows = np.arange(len(self.kept))[:, None]
        terms = self.mixture.styles[rows[..., None], self.kept[..., None], cells]
        terms[..., -1] = as_ink(image.ravel()[cells]) - terms[..., -1]
        gram = self.gram + terms.swapaxes(-1, -2) @ terms
        # One Cholesky factor holds the determinant and, in its last pivot, the Mahalanobis distance.
        pivots = np.log(np.linalg.cholesky(gram).diagonal(axis1=-2, axis2=-1))
        seen = self.seen | revealed.ravel()
        likelihood = -pivots[..., :-1].sum(axis=-1) - np.float32(TAIL + seen.sum()) * pivots[..., -1]
        return Belief(
            self.mixture, self.kept, gram, self.mixture.log_weights[rows, self.kept] + likelihood, seen
        )

    def narrowed(self) -> "Belief":
        """Drops the less likely half of each class's styles, which halves the cost of the next glimpse."""
        rows = np.arange(len(self.kept))[:, None]
        best = rows, np.argsort(-self.log_posterior)[:, : max(self.kept.shape[1] // 2, FEWEST_STYLES)]
        return replace(
            self, kept=self.kept[best], gram=self.gram[best], log_posterior=self.log_posterior[best]
        )

    def class_log_probabilities(self) -> Singles:
        by_class = logsumexp(self.log_posterior, axis=1)
        return np.asarray(by_class - logsumexp(by_class), dtype=np.float32)

    def predictions(self, label: Indices, style: Indices) -> tuple[Singles, Singles, Singles]:
        """What these styles now expect of the image: means, directions and the variance left over."""
        styles = self.mixture.styles[label, self.kept[label, style]]
        lower = np.linalg.cholesky(self.gram[label, style])
        directions = styles[..., :-1] @ np.linalg.inv(lower[:, :-1, :-1]).swapaxes(1, 2)
        means = styles[..., -1] + (directions @ lower[:, -1, :-1, None])[..., 0]
        noise = lower[:, -1, -1] ** 2 / np.float32(TAIL + self.seen.sum())
        return means, directions * np.sqrt(noise)[:, None, None], np.asarray(noise, np.float32)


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
