"""Which images and stimuli serve for training, for trying things out and for evaluation.

An image's part follows from its pixels alone, so it stays the same whichever stimuli a set picks.
"""

import zlib
from collections.abc import Iterable
from typing import Literal

import numpy as np

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.datasets import Characters
from attention_mnist.core.stimuli.stimulus_set import Item

Partition = Literal["training", "validation", "held-out"]

PARTITION_OF_REMAINDER = ("held-out", "validation", *8 * ["training"])
FOLDS = 5


def partition(characters: Characters, wanted: Partition) -> Characters:
    remainders = [zlib.crc32(image.tobytes()) % len(PARTITION_OF_REMAINDER) for image in characters.images]
    return characters.take(np.array(PARTITION_OF_REMAINDER)[remainders] == wanted)


def balanced_sample(characters: Characters, per_class: int) -> list[Item]:
    """A random sample, always the same, with up to `per_class` images of each class."""
    order = np.argsort([zlib.crc32(name.encode()) for name in characters.names], kind="stable")
    return [
        characters.item(index, "stimulus")
        for label in range(len(characters.classes))
        for index in order[characters.labels[order] == label][:per_class]
    ]


def folds_of(items: Iterable[Item], folds: int = FOLDS) -> dict[str, int]:
    """Deals the stimuli to the folds class by class, in an order that their names fix."""
    ordered = sorted({(item.label, zlib.crc32(item.name.encode()), item.name) for item in items})
    if len(ordered) < 2:
        raise UserError(
            "Predictors are cross-validated by stimulus, which needs trials of at least two stimuli."
        )
    return {name: place % folds for place, (_, _, name) in enumerate(ordered)}
