"""The drawings in the instructions: a few glimpses of a practice image, under the batch's own rules."""

from dataclasses import replace

import numpy as np

from attention_mnist.core.clicking.pixels import encoded, png_of
from attention_mnist.core.clicking.views import drawing, geometry
from attention_mnist.core.sessions.task import State
from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
from attention_mnist.core.task import (
    Board,
    Cell,
    Image,
    Progress,
    Rules,
    Size,
    coarse_background,
    patch_reach,
    patch_side,
    revealed_mask,
)

_MOST_GLIMPSES = 4
_DETAIL = Size(rows=250, cols=270)  # of a picture, whose glimpses would be specks in a drawing of it all
_LARGEST_RADIUS_PX = 35


def example(stimulus_set: StimulusSet, rules: Rules) -> State:
    """Only the glimpses and the background leave the server, and never those of a stimulus."""
    board, practice = stimulus_set.board, stimulus_set.with_role("practice")
    item = practice[len(practice) // 4] if practice else None
    if board.is_picture:
        board, image = replace(board, size=_DETAIL), _detail(item.image if item else _chequers())
        rules = _for_detail(rules)
    else:
        image = item.image if item else np.rint(board.mean_of()).astype(np.uint8)
    label = (item and item.label) or next(iter(board.classes), "")
    cells = _telling_cells(board, image, rules)

    def sketch(clicks: list[Cell], choice: tuple[str, ...]) -> State:
        drawn = drawing(rules, board, Item("", label, "practice", image), Progress(tuple(clicks), (choice,)))
        if board.is_picture:
            drawn["background"] = encoded(png_of(coarse_background(rules, board, image, choice)))
        return drawn | {"clicks": [list(cell) for cell in clicks]}

    return {
        **geometry(board, rules),
        "classes": board.classes,
        "label": label,
        "first": sketch(cells[:1], ()),
        "later": sketch(cells, (label,) if cells[1:] and rules.has_right_answer else ()),
    }


def _detail(image: Image) -> Image:
    from PIL import Image, ImageOps

    return np.asarray(ImageOps.fit(Image.fromarray(image), (_DETAIL.cols, _DETAIL.rows)))


def _chequers() -> Image:
    """Stands in for a practice picture: fine enough to be lost in a blur, on colours that are not."""
    row, col = np.indices(_DETAIL)
    colours = np.stack([60 + col * 0.7, 200 - row * 0.4, 230 - col * 0.6], axis=-1)
    pixels: Image = (colours * np.where((row // 10 + col // 10) % 2, 1, 0.55)[..., None]).astype(np.uint8)
    return pixels


def _for_detail(rules: Rules) -> Rules:
    """A large aperture is drawn smaller, and the blur with it."""
    scale = min(_LARGEST_RADIUS_PX / rules.radius_px, 1)
    return replace(
        rules,
        radius_px=round(rules.radius_px * scale),
        blur_sigma_px=rules.blur_sigma_px * scale,
        first_glimpse="free",
    )


def _telling_cells(board: Board, image: Image, rules: Rules) -> list[Cell]:
    """On the image's sharpest edges, clear of its border and of each other."""
    cells = [Cell(rules.first_row, rules.first_col)] if rules.first_glimpse == "fixed" else []
    side = patch_side(rules, board)
    grey, reach = np.atleast_3d(image).sum(axis=2, dtype=int), patch_reach(side)
    inner = np.s_[reach : board.rows - reach, reach : board.cols - reach]
    contrast = np.zeros_like(grey)
    contrast[inner] = 1 + (abs(grey - np.roll(grey, 1, 0)) + abs(grey - np.roll(grey, 1, 1)))[inner]
    while len(cells) < min(rules.most_clicks, _MOST_GLIMPSES):
        near = revealed_mask(cells, 2 * side + 1, rows=board.rows, cols=board.cols)
        cells.append(Cell(*divmod(int(np.where(near, -1, contrast).argmax()), board.cols)))
    return cells
