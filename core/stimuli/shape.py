"""Describes a character by the directions of its strokes, in whole numbers.

Every sum stays below 2**24, where float32 is exact. So matrix products give the same bits
on any processor and with any number of threads, and so does a ranking made from them.
"""

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.task import Image

Shapes = NDArray[np.float32]  # image × feature
GRID = 7
CHUNK = 512


def shapes_of(images: Image) -> Shapes:
    """How much edge runs in each of 8 directions around each point of a 7×7 grid."""
    return np.concatenate([_shapes(images[start : start + CHUNK]) for start in range(0, len(images), CHUNK)])


def squared_distances(some: Shapes, others: Shapes) -> Shapes:
    distances: Shapes = some @ (-2 * others.T)
    distances += np.square(some).sum(axis=1)[:, None]
    distances += np.square(others).sum(axis=1)
    return distances


def _shapes(images: Image) -> Shapes:
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1))).astype(np.int16)
    across, down = padded[:, :, 2:] - padded[:, :, :-2], padded[:, 2:] - padded[:, :-2]
    right = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    below = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    # A gradient is split between the nearest axis and the nearest diagonal.
    along_axes = [right - abs(below), -right - abs(below), below - abs(right), -below - abs(right)]
    diagonals = [np.minimum(x, y) * 3 // 2 for x in (right, -right) for y in (below, -below)]
    edges = np.stack(along_axes + diagonals, axis=1).clip(min=0).astype(np.float32)
    pooled = _tents(images.shape[1]) @ (edges @ _tents(images.shape[2]).T)
    # The root evens out thick and thin pens. IEEE 754 fixes its rounding.
    features: Shapes = np.floor(np.sqrt(pooled.reshape(len(images), -1)) / 8)
    return features


def _tents(length: int) -> Shapes:
    """Weights that pool a row or column around each point of the grid."""
    centres = (2 * np.arange(GRID) + 1) * length // (2 * GRID)
    return (5 - abs(np.arange(length) - centres[:, None])).clip(min=0).astype(np.float32)
