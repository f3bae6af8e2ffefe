"""What remembered images suggest about a partly seen one. The learned predictors take this as input."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from attention_mnist.analysis.models.mixture import Singles, fit_mixture
from attention_mnist.core.stimuli.datasets import Characters
from attention_mnist.core.task import Image, Mask

EXEMPLARS = 6000
SHARPNESSES = (2, 4, 8)  # each is twice the one before
STYLES = 8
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
        self._prior = fit_mixture(characters, np.random.default_rng(0), STYLES).prior()
        # Every fold asks about the same views, and each view about all the earlier ones of its trial.
        self._known: dict[bytes, tuple[Singles, NDArray[np.uint8]]] = {}

    def suggest(self, canvases: Image, masks: Mask) -> tuple[Singles, Image]:
        """For each canvas, class probabilities (at each sharpness, then the mixture's) and the mean image."""
        masks = masks.reshape(len(masks), -1)
        seen = np.where(masks, canvases.reshape(masks.shape), 0)
        keys = [
            hashlib.sha256(np.packbits(mask).tobytes() + each.tobytes()).digest()
            for mask, each in zip(masks, seen, strict=True)
        ]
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
        distance = (
            np.hstack([masks, ink]) @ self._terms + (ink**2).sum(axis=1, keepdims=True) + np.float32(0.3)
        )
        weights = distance.min(axis=1, keepdims=True) / distance
        beliefs = []
        for _ in SHARPNESSES:
            weights *= weights
            by_class = weights.reshape(len(ink), self.classes, -1).sum(axis=2)
            beliefs.append(by_class / by_class.sum(axis=1, keepdims=True))
        logs = [self._prior.after(*each).class_log_probabilities() for each in zip(seen, masks, strict=True)]
        beliefs.append(softmax(np.stack(logs) / TEMPERATURE, axis=1))
        expected = np.rint(weights @ self._ink / weights.sum(axis=1, keepdims=True) * 255).astype(np.uint8)
        return list(zip(np.stack(beliefs, axis=1), expected, strict=True))
