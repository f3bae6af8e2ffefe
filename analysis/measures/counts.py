"""Measures on plain arrays with one entry per episode. Counts of separate trials add up."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_mnist.core.task import Cell, Rules, patch_in_box, patch_slices, revealed_mask

Counts = NDArray[np.int64]


def count_by(*indices: ArrayLike, shape: tuple[int, ...]) -> Counts:
    """How often each combination of indices occurs."""
    flat = np.ravel_multi_index(tuple(np.asarray(index, dtype=np.int64) for index in indices), shape)
    return np.bincount(flat, minlength=int(np.prod(shape))).reshape(shape)


def area_revealed(
    trial: Counts, episode: Counts, row: Counts, col: Counts, rules: Rules, *, rows: int, cols: int
) -> NDArray[np.float64]:
    """Per episode, the share of a grid that the trial's glimpses have covered, even if they have vanished."""
    cell = row * cols + col
    clicked = np.flatnonzero(np.bincount(cell))
    # One bit per cell makes a union an OR of a few words.
    patches = np.zeros((len(clicked), -(-rows * cols // 64) * 8), dtype=np.uint8)
    for patch, index in zip(patches, clicked.tolist(), strict=True):
        bits = _patch_bits(index, rules, rows, cols)
        patch[: len(bits)] = bits
    words, patch_of = patches.view(np.uint64), np.searchsorted(clicked, cell)
    seen = np.zeros((trial.max() + 1, words.shape[1]), dtype=np.uint64)
    area = np.zeros(len(trial))
    for number in range(1, episode.max() + 1):
        now = np.flatnonzero(episode == number)
        seen[trial[now]] = union = seen[trial[now]] | words[patch_of[now]]
        area[now] = np.bitwise_count(union).sum(axis=1)
    return area / (rows * cols)


@lru_cache(maxsize=4096)  # every slice of a source asks for the same
def _patch_bits(cell: int, rules: Rules, rows: int, cols: int) -> NDArray[np.uint8]:
    centre = Cell(*divmod(cell, cols))
    return np.packbits(revealed_mask([centre], rules.patch_cells, rows=rows, cols=cols, shape=rules.aperture))


def picture_area_revealed(
    episode: Counts, row: Counts, col: Counts, rules: Rules, *, rows: Counts, cols: Counts
) -> NDArray[np.float64]:
    """The same on full-size pictures, whose sizes are given per episode. It holds one mask at a time."""
    side, covered = 2 * rules.radius_px + 1, []
    for number, down, across, height, width in np.column_stack([episode, row, col, rows, cols]).tolist():
        if number == 1:
            seen, pixels = np.zeros((height, width), dtype=np.bool_), 0
        centre = Cell(down, across)
        box = seen[patch_slices(centre, side)]
        before = np.count_nonzero(box)
        box |= patch_in_box(centre, side, rows=height, cols=width, shape=rules.aperture)
        covered.append(pixels := pixels + int(np.count_nonzero(box) - before))
    return np.asarray(np.array(covered) / (rows * cols))
