"""The canvas and the shape of a glimpse on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.task.rules import RuleError, Rules, Shape

Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]


class Cell(NamedTuple):
    row: int
    col: int


class Size(NamedTuple):
    rows: int
    cols: int


@dataclass(frozen=True, eq=False)
class Board:
    """What anyone doing a trial may know about its stimulus set.

    A full-size picture has a board of its own `size`, whose cells are its pixels. Its class means are small
    colour thumbnails, and a set without labels has none.
    """

    name: str
    classes: tuple[str, ...]
    class_means: NDArray[np.float32]  # class × row × col, from 0 to 255
    class_counts: tuple[int, ...]  # images behind each mean
    cell_px: int = 10
    size: Size | None = None

    @property
    def is_picture(self) -> bool:
        return self.size is not None

    @property
    def rows(self) -> int:
        return self.size.rows if self.size else int(self.class_means.shape[1])

    @property
    def cols(self) -> int:
        return self.size.cols if self.size else int(self.class_means.shape[2])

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


def check_rules(rules: Rules, board: Board) -> None:
    """Refuses rules that cannot be played on this board."""
    if not board.classes and rules.response == "classes":
        raise RuleError(f'{board.name!r} has no classes, so response must be "description" or "none"')
    if not board.classes and rules.background == "class_mean":
        raise RuleError(f'{board.name!r} has no classes, so background must be "blur" or "none"')
    if rules.first_glimpse == "fixed" and (rules.first_row >= board.rows or rules.first_col >= board.cols):
        raise RuleError(
            f"task.first_row must be below {board.rows} and task.first_col below {board.cols}, "
            f"to lie on the images of {board.name!r}"
        )


def patch_side(rules: Rules, board: Board) -> int:
    """The width of a glimpse in this board's cells, which the functions below take as `patch_cells`."""
    return 2 * rules.radius_px + 1 if board.is_picture else rules.patch_cells


def patch_reach(patch_cells: int) -> int:
    """How many cells a glimpse extends to each side of its centre."""
    return patch_cells // 2


@lru_cache(maxsize=4096)  # each step of a trial asks again for all its earlier glimpses
def patch_slices(cell: Cell, patch_cells: int) -> tuple[slice, slice]:
    """The rows and columns that bound the glimpse centred on a cell. Indexing clips the far edges."""
    reach, row, col = patch_reach(patch_cells), int(cell.row), int(cell.col)
    return slice(max(row - reach, 0), row + reach + 1), slice(max(col - reach, 0), col + reach + 1)


def revealed_mask(
    clicks: Iterable[Cell], patch_cells: int, *, rows: int, cols: int, shape: Shape = "square"
) -> Mask:
    """The cells that these clicks reveal."""
    revealed = np.zeros((rows, cols), dtype=np.bool_)
    for cell in clicks:
        box = patch_slices(cell, patch_cells)
        if shape == "square":
            revealed[box] = True
        else:
            revealed[box] |= patch_in_box(cell, patch_cells, rows=rows, cols=cols, shape=shape)
    return revealed


def patch_in_box(cell: Cell, patch_cells: int, *, rows: int, cols: int, shape: Shape) -> Mask:
    """The cells that one click reveals among those of its `patch_slices`."""
    reach = patch_reach(patch_cells)
    top, left = cell.row - reach, cell.col - reach
    return aperture(patch_cells, shape)[max(-top, 0) : rows - top, max(-left, 0) : cols - left]


def patch_masks(
    row: NDArray[np.int64],
    col: NDArray[np.int64],
    patch_cells: int,
    *,
    rows: int,
    cols: int,
    shape: Shape = "square",
) -> Mask:
    """What each of many clicks reveals by itself, on two further axes."""
    cells, place = np.unique(row * cols + col, return_inverse=True)
    masks = [
        revealed_mask([Cell(*divmod(at, cols))], patch_cells, rows=rows, cols=cols, shape=shape)
        for at in cells.tolist()
    ]
    return np.array(masks)[place.reshape(row.shape)]


@lru_cache(maxsize=64)
def aperture(patch_cells: int, shape: Shape = "square") -> Mask:
    """A glimpse that no edge cuts off, in the square that bounds it. This alone knows a glimpse's shape."""
    reach = patch_reach(patch_cells)
    down, across = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    inside: Mask = (down**2 + across**2 <= reach**2) | (shape == "square")
    return inside
