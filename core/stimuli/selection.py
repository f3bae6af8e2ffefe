"""Ranks the images of each class, so that the first are both clear and varied."""

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.stimuli.datasets import Characters
from attention_mnist.core.stimuli.shape import Shapes, shapes_of, squared_distances

RULE = "Widest margins of a nearest-neighbour classifier on stroke directions, then spread for variety."
EXAMPLES_PER_CLASS = 400
CANDIDATES_PER_CLASS = 1000
NEIGHBOURS = 20
Indices = NDArray[np.intp]


def rank(source: Characters, classes: tuple[str, ...], count: int, seed: int) -> dict[str, Indices]:
    """For each class, the positions in `source` of its best `count` test images, best first."""
    order = np.random.RandomState(seed).permutation(len(source))  # the one stream that numpy keeps frozen
    members = [order[source.labels[order] == label] for label in range(len(source.classes))]
    examples = [shapes_of(source.images[each[:EXAMPLES_PER_CLASS]]) for each in members]
    ranked = {}
    for name in classes:
        label = source.classes.index(name)
        candidates = members[label][source.is_test[members[label]]][:CANDIDATES_PER_CLASS]
        margins = _margins(shapes_of(source.images[candidates]), label, examples)
        ranked[name] = candidates[np.argsort(-margins, kind="stable")[: 3 * count : 3]]
    return ranked


def _margins(shapes: Shapes, label: int, examples: list[Shapes]) -> NDArray[np.float64]:
    nearest = [np.partition(squared_distances(shapes, each), NEIGHBOURS)[:, :NEIGHBOURS] for each in examples]
    distances = np.stack(nearest).sum(axis=2, dtype=np.float64)
    margins: NDArray[np.float64] = np.delete(distances, label, axis=0).min(axis=0) / distances[label]
    return margins
