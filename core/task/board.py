"""Geometry, glimpses and backgrounds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.task.rules import RuleError

Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]


class Cell(NamedTuple):
    row: int
    col: int


@dataclass(frozen=True, eq=False)
class Board:
    """What anyone doing a trial may know about its stimulus set."""

    name: str
    classes: tuple[str, ...]
    class_means: NDArray[np.float32]  # class × row × col, from 0 to 255
    class_counts: tuple[int, ...]  # images behind each mean
    cell_px: int = 10

    @property
    def rows(self) -> int:
        return int(self.class_means.shape[1])

    @property
    def cols(self) -> int:
        return int(self.class_means.shape[2])

    @property
    def width_px(self) -> int:
        return self.cols * self.cell_px

    @property
    def height_px(self) -> int:
        return self.rows * self.cell_px

    def cell_at(self, *, x_px: float, y_px: float) -> Cell:
        if not (0 <= x_px < self.width_px and 0 <= y_px < self.height_px):
            raise RuleError(
                f"The click at x={x_px}, y={y_px} is off the {self.width_px}×{self.height_px} canvas."
            )
        return Cell(row=int(y_px // self.cell_px), col=int(x_px // self.cell_px))

    def mean_of(self, classes: Sequence[str] = ()) -> NDArray[np.float64]:
        """The mean of all images of these classes, or of the whole set if none is given."""
        chosen = [self.classes.index(name) for name in classes or self.classes]
        weights = np.array(self.class_counts, dtype=np.float64)[chosen]
        return np.tensordot(weights, self.class_means[chosen], axes=1) / float(weights.sum())


def patch_reach(patch_cells: int) -> int:
    """How many cells a glimpse extends to each side of its centre."""
    return patch_cells // 2


@lru_cache(maxsize=4096)  # each step of a trial asks again for all its earlier glimpses
def patch_slices(cell: Cell, patch_cells: int) -> tuple[slice, slice]:
    """The rows and columns that bound the glimpse centred on a cell. Indexing clips the far edges."""
    reach, row, col = patch_reach(patch_cells), int(cell.row), int(cell.col)
    return slice(max(row - reach, 0), row + reach + 1), slice(max(col - reach, 0), col + reach + 1)


def revealed_mask(clicks: Iterable[Cell], patch_cells: int, *, rows: int, cols: int) -> Mask:
    """The cells that these clicks reveal. This alone knows a glimpse's shape."""
    revealed = np.zeros((rows, cols), dtype=np.bool_)
    for cell in clicks:
        revealed[patch_slices(cell, patch_cells)] = True
    return revealed


def patch_masks(
    row: NDArray[np.int64], col: NDArray[np.int64], patch_cells: int, *, rows: int, cols: int
) -> Mask:
    """What each of many clicks reveals by itself, on two further axes."""
    cells, place = np.unique(row * cols + col, return_inverse=True)
    masks = [
        revealed_mask([Cell(*divmod(at, cols))], patch_cells, rows=rows, cols=cols) for at in cells.tolist()
    ]
    return np.array(masks)[place.reshape(row.shape)]


def aperture(patch_cells: int) -> Mask:
    """A glimpse that no edge cuts off, in the square that bounds it."""
    reach = patch_reach(patch_cells)
    return revealed_mask([Cell(reach, reach)], patch_cells, rows=patch_cells, cols=patch_cells)


def compose(
    board: Board, image: Image, revealed: Mask, last_choice: tuple[str, ...], strength: float
) -> Image:
    """What is shown: the revealed cells of the image over the dim mean of the last choice."""
    return np.where(revealed, image, _background(board, last_choice, strength))


@lru_cache(maxsize=2048)
def _background(board: Board, classes: tuple[str, ...], strength: float) -> Image:
    return np.rint(board.mean_of(classes) * strength).astype(np.uint8)
