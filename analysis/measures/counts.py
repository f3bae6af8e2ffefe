"""Measures on plain arrays with one entry per episode. Counts of separate trials add up."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_mnist.core.task import Cell, revealed_mask

Counts = NDArray[np.int64]


def count_by(*indices: ArrayLike, shape: tuple[int, ...]) -> Counts:
    """How often each combination of indices occurs."""
    flat = np.ravel_multi_index(tuple(np.asarray(index, dtype=np.int64) for index in indices), shape)
    return np.bincount(flat, minlength=int(np.prod(shape))).reshape(shape)


def area_revealed(
    trial: Counts, episode: Counts, row: Counts, col: Counts, patch_cells: int, *, rows: int, cols: int
) -> NDArray[np.float64]:
    """Per episode, the share of cells that the trial's patches have covered so far."""
    cell = row * cols + col
    clicked = np.flatnonzero(np.bincount(cell))
    # One bit per cell makes a union an OR of a few words.
    patches = np.zeros((len(clicked), -(-rows * cols // 64) * 8), dtype=np.uint8)
    for patch, index in zip(patches, clicked.tolist(), strict=True):
        bits = np.packbits(revealed_mask([Cell(*divmod(index, cols))], patch_cells, rows=rows, cols=cols))
        patch[: len(bits)] = bits
    words, patch_of = patches.view(np.uint64), np.searchsorted(clicked, cell)
    seen = np.zeros((trial.max() + 1, words.shape[1]), dtype=np.uint64)
    area = np.zeros(len(trial))
    for number in range(1, episode.max() + 1):
        now = np.flatnonzero(episode == number)
        seen[trial[now]] = union = seen[trial[now]] | words[patch_of[now]]
        area[now] = np.bitwise_count(union).sum(axis=1)
    return area / (rows * cols)
