"""A small network, in numpy, that learns which of several options is taken in a given context."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from attention_mnist.analysis.models.mixture import Indices, Singles

CONTEXT_UNITS, OPTION_UNITS = 24, 32
BATCH = 64
PEAK_RATE = 8e-3
FEWEST_STEPS = 300
DECAY = 0.3


class Decisions(NamedTuple):
    context: Singles  # decision × feature
    options: Singles  # decision × option × feature, of which the last is the constant 1
    offset: Singles  # decision × option, added to the scores
    taken: Indices

    def only(self, at: Indices) -> "Decisions":
        return Decisions._make(each[at] for each in self)


class Chooser(NamedTuple):
    """The context sets both the thresholds and the gains of one hidden layer over an option's features."""

    contexts: Singles  # the lowest, highest, mean and spread of each feature
    to_summary: Singles
    to_units: Singles
    of_options: Singles

    def scores(self, context: Singles, options: Singles) -> Singles:
        """By decision × option, log probabilities but for a constant."""
        return self._layers(context, options)[-1]

    def gradients(self, batch: Decisions) -> list[Singles]:
        """Of the mean negative log likelihood, for each of the three weights."""
        inputs, summary, gains, hidden, scores = self._layers(batch.context, batch.options)
        error = softmax(scores + batch.offset, axis=1)
        error[np.arange(len(error)), batch.taken] -= 1
        error /= len(error)
        at_gains = (error[:, None] @ hidden)[:, 0]
        # With the constant feature last, its row is the gradient of the thresholds too.
        by_feature = (batch.options * error[..., None]).swapaxes(1, 2) @ (hidden > 0).astype(np.float32)
        by_feature *= gains[:, None]
        at_both = np.hstack([by_feature[:, -1], at_gains])
        at_summary = (at_both @ self.to_units.T * (summary > 0))[:, :-1]
        return [inputs.T @ at_summary, summary.T @ at_both, by_feature.sum(axis=0)]

    def _layers(self, context: Singles, options: Singles) -> list[Singles]:
        # Under rules that it has not met, a context beyond all it knows counts as the nearest known one.
        lowest, highest, mean, spread = self.contexts
        inputs = _with_one((context.clip(lowest, highest) - mean) / spread)
        summary = _with_one(np.maximum(inputs @ self.to_summary, 0))
        thresholds, gains = np.hsplit(summary @ self.to_units, 2)
        hidden = (options.reshape(-1, options.shape[2]) @ self.of_options).reshape(*options.shape[:2], -1)
        hidden += thresholds[:, None]
        np.maximum(hidden, 0, out=hidden)
        return [inputs, summary, gains, hidden, (hidden @ gains[..., None])[..., 0]]


def fit_chooser(decisions: Decisions, known: Indices, epochs: int, rng: np.random.Generator) -> Chooser:
    """Learns from the `known` decisions, and reads no other."""
    context = decisions.context[known]
    shapes = [
        (context.shape[1] + 1, CONTEXT_UNITS),
        (CONTEXT_UNITS + 1, 2 * OPTION_UNITS),
        (decisions.options.shape[2], OPTION_UNITS),
    ]
    weights = [
        rng.normal(0, scale / np.sqrt(shape[0]), shape).astype(np.float32)
        for scale, shape in zip((0.5, 0.1, 1.5), shapes, strict=True)
    ]
    contexts = [context.min(axis=0), context.max(axis=0), context.mean(axis=0), context.std(axis=0) + 0.05]
    chooser = Chooser(np.array(contexts), *weights)
    steps = max(epochs * len(known) // BATCH, FEWEST_STEPS)
    order = np.concatenate([rng.permutation(known) for _ in range(steps * BATCH // len(known) + 1)])
    moments = [np.zeros((2, *shape), dtype=np.float32) for shape in shapes]
    for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH), start=1):
        rate = PEAK_RATE * min(20 * step / steps, 1 - step / steps)
        gradients = chooser.gradients(decisions.only(batch))
        for weight, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)  # AdamW
            square += 0.01 * (gradient**2 - square)
            weight -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7) + DECAY * weight)
    return chooser


def _with_one(values: Singles) -> Singles:
    return np.hstack([values, np.ones((len(values), 1), dtype=np.float32)])
