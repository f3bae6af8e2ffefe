"""What remembered images suggest about a partly seen one. The learned predictors take this as input."""

import hashlib
from collections.abc import Sequence
from copy import copy

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from attention_mnist.analysis.models.mixture import NOISE, TAIL, Singles, as_ink, fit_mixture
from attention_mnist.core.stimuli.datasets import Characters
from attention_mnist.core.task import Image, Mask

EXEMPLARS = 3000
SHARPNESSES = (2, 4, 8)  # each is twice the one before
STYLES = 8
DIRECTIONS = 12  # of each style, the main ones
TEMPERATURE = 3  # softens the mixture's belief, which is surer than people are
CHUNK = 128


class Exemplars:
    """Each exemplar counts by how near it comes, on the revealed cells, to the nearest one."""

    def __init__(self, characters: Characters) -> None:
        self.classes = len(characters.classes)
        members = [np.flatnonzero(characters.labels == label) for label in range(self.classes)]
        count = min(max(map(len, members)), max(EXEMPLARS // self.classes, 1))
        chosen = np.concatenate([np.resize(each, count) for each in members])
        self._ink = characters.images[chosen].reshape(len(chosen), -1) / np.float32(255)
        self._terms = np.hstack([self._ink**2, -2 * self._ink]).T
        self._styles = Styles(characters)
        # Every fold asks about the same views, and each view about all the earlier ones of its trial.
        self._known: dict[bytes, tuple[Singles, NDArray[np.uint8]]] = {}

    def afresh(self) -> "Exemplars":
        """The same exemplars, without the answers that these have kept."""
        fresh = copy(self)
        fresh._known = {}
        return fresh

    def suggest(self, canvases: Image, masks: Mask) -> tuple[Singles, Image]:
        """For each canvas, class probabilities (at each sharpness, then the mixture's) and the mean image."""
        masks = masks.reshape(len(masks), -1)
        seen = np.where(masks, canvases.reshape(masks.shape), 0)
        keys = [hashlib.sha256(each).digest() for each in np.hstack([np.packbits(masks, axis=1), seen])]
        new = list({key: at for at, key in enumerate(keys) if key not in self._known}.values())
        for start in range(0, len(new), CHUNK):
            at = new[start : start + CHUNK]
            self._known.update(
                zip([keys[each] for each in at], self._compare(seen[at], masks[at]), strict=True)
            )
        beliefs, expected = zip(*(self._known[key] for key in keys), strict=True)
        return np.stack(beliefs), np.stack(expected).reshape(canvases.shape)

    def _compare(self, seen: Image, masks: Mask) -> Sequence[tuple[Singles, Image]]:
        ink = seen / np.float32(255)
        distance = np.hstack([masks, ink]) @ self._terms
        distance += (ink**2).sum(axis=1, keepdims=True) + np.float32(0.3)
        weights = np.divide(distance.min(axis=1, keepdims=True), distance, out=distance)
        beliefs = []
        for _ in SHARPNESSES:
            weights *= weights
            by_class = weights.reshape(len(ink), self.classes, -1).sum(axis=2)
            beliefs.append(by_class / by_class.sum(axis=1, keepdims=True))
        beliefs.append(softmax(self._styles.log_likelihoods(seen, masks) / TEMPERATURE, axis=1))
        expected = np.rint(weights @ self._ink / weights.sum(axis=1, keepdims=True) * 255).astype(np.uint8)
        return list(zip(np.stack(beliefs, axis=1), expected, strict=True))


class Styles:
    """The likelihoods of `Belief`, from fewer directions but for many unrelated views at once."""

    def __init__(self, characters: Characters) -> None:
        mixture = fit_mixture(characters, np.random.default_rng(0), STYLES)
        self._log_weights = mixture.log_weights
        styles = mixture.styles[..., -DIRECTIONS - 1 :].transpose(3, 0, 1, 2)
        self._terms = styles.reshape(len(styles), -1, styles.shape[-1]).copy()  # term × style × cell
        self._products = [self._terms[at:] * term for at, term in enumerate(self._terms)]

    def log_likelihoods(self, seen: Image, masks: Mask) -> Singles:
        """By view × class. Views lie along the last axis, so that one elimination does them all."""
        ink, cells = as_ink(seen).T, masks.T.astype(np.float32)
        gram = [np.tensordot(each, cells, 1) for each in self._products]  # its upper triangle, by row
        # The last term becomes the error, which is the ink less the mean.
        with_ink = np.tensordot(self._terms, ink, 1)
        for row, each in zip(gram[:-1], with_ink, strict=False):
            row[0] += NOISE
            row[-1] = each - row[-1]
        gram[-1] += (ink**2).sum(axis=0) - 2 * with_ink[-1] + TAIL * NOISE
        for at, row in enumerate(gram[:-1]):
            for below, factor in enumerate(row[1:] / row[0], start=1):
                gram[at + below] -= factor * row[below:]
        logs = sum(np.log(row[0]) for row in gram[:-1]) + (TAIL + cells.sum(axis=0)) * np.log(gram[-1][0])
        by_style = self._log_weights - logs.T.reshape(-1, *self._log_weights.shape) / 2
        return np.asarray(logsumexp(by_style, axis=2), dtype=np.float32)
