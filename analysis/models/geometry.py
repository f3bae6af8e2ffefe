"""Where the built-in observers may look."""

from functools import lru_cache

from attention_mnist.core.task import Board, Cell, Rules, patch_reach


def first_cell(board: Board, rules: Rules) -> Cell:
    """The fixed first glimpse. Under free rules the same cell, so that one training serves both."""
    if rules.first_glimpse == "fixed" or (board.rows, board.cols) == (25, 27):
        return Cell(min(rules.first_row, board.rows - 1), min(rules.first_col, board.cols - 1))
    return Cell(board.rows // 2, board.cols // 2)


@lru_cache(maxsize=8)
def glimpse_centres(rows: int, cols: int, patch_cells: int) -> list[Cell]:
    """Cells about half a patch apart whose patches cover the board without hanging over its edge."""

    def along(length: int) -> list[int]:
        reach = patch_reach(min(patch_cells, length))
        return sorted({*range(reach, length - reach, max(reach, 1)), length - 1 - reach})

    return [Cell(row, col) for row in along(rows) for col in along(cols)]
