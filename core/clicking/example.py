"""The drawings in the instructions: a few glimpses of a practice image, under the batch's own rules."""

import numpy as np

from attention_mnist.core.clicking.views import encoded, geometry, patches
from attention_mnist.core.sessions.task import State
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.task import Board, Cell, Image, Rules, compose, patch_reach, revealed_mask

_MOST_GLIMPSES = 4


def example(stimulus_set: StimulusSet, rules: Rules) -> State:
    """Only the glimpses leave the server. Without a practice image, they show the mean of the whole set."""
    board, practice = stimulus_set.board, stimulus_set.with_role("practice")
    item = practice[len(practice) // 4] if practice else None
    image = item.image if item else np.rint(board.mean_of()).astype(np.uint8)
    label = item.label if item else board.classes[0]
    cells = _telling_cells(board, image, rules)

    def drawing(clicks: list[Cell], choice: tuple[str, ...]) -> State:
        revealed = revealed_mask(clicks, rules.patch_cells, rows=board.rows, cols=board.cols)
        canvas = compose(rules, board, image, revealed, choice)
        return {"canvas": encoded(canvas), "patches": patches(board, rules, clicks)}

    return {
        **geometry(board, rules),
        "classes": board.classes,
        "label": label,
        "first": drawing(cells[:1], ()),
        "later": drawing(cells, (label,) if cells[1:] else ()),
    }


def _telling_cells(board: Board, image: Image, rules: Rules) -> list[Cell]:
    """On the image's sharpest edges, clear of its border and of each other."""
    cells = [Cell(rules.first_row, rules.first_col)] if rules.first_glimpse == "fixed" else []
    grey, reach = image.astype(int), patch_reach(rules.patch_cells)
    inner = np.s_[reach : board.rows - reach, reach : board.cols - reach]
    contrast = np.zeros_like(grey)
    contrast[inner] = 1 + (abs(grey - np.roll(grey, 1, 0)) + abs(grey - np.roll(grey, 1, 1)))[inner]
    while len(cells) < min(rules.episodes, _MOST_GLIMPSES):
        near = revealed_mask(cells, 2 * rules.patch_cells + 1, rows=board.rows, cols=board.cols)
        cells.append(Cell(*divmod(int(np.where(near, -1, contrast).argmax()), board.cols)))
    return cells
