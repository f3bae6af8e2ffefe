"""What the page is sent to draw. Of a running trial's image, that is its background and its glimpses."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import lru_cache

import numpy as np

from attention_mnist.core.clicking.pixels import encoded, glimpse_png, png_of
from attention_mnist.core.clicking.viewing import Viewing
from attention_mnist.core.sessions.task import State, Trial
from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.task import (
    Board,
    Cell,
    Image,
    Progress,
    Rules,
    aperture,
    coarse_background,
    episode_score,
    patch_reach,
    patch_side,
    patch_slices,
    showing,
    view_of,
)

Box = tuple[int, int, int, int]  # the top, left, bottom and right edges, in cells

_BLANK = Rules(background="none")
# Each thread that has blurred a picture keeps that much memory, so only these two do it.
_PAINTERS = ThreadPoolExecutor(2, "painter")


def view_at(viewing: Viewing, *, known_clicks: int = 0) -> State:
    """The page already has the glimpses of the first `known_clicks`."""
    trial, rules, board, progress = viewing
    is_fixed = rules.first_glimpse == "fixed" and not progress.clicks
    fixed = Cell(rules.first_row, rules.first_col) if is_fixed else None
    hidden = viewing.is_hidden
    return {
        **_unchanging(board, trial.rules),
        **drawing(*_scene(viewing, hidden=hidden), known_clicks=known_clicks),
        "set": trial.shown_set,
        "episode": progress.episode(rules),
        "step": progress.next_step(rules),
        "clicks": [[row, col] for row, col in progress.clicks],
        "selected": progress.last_choice,
        "fixed_cell": fixed and list(fixed),
        "fixed_patch": fixed and patches(board, rules, [fixed])[0],
        "painted_at_s": trial.painted_at_s,
        "hidden": hidden,
    }


@lru_cache(maxsize=256)
def _unchanging(board: Board, rules_json: str) -> State:
    rules = Rules.from_json(rules_json)
    return {
        "rules": asdict(rules),
        "episodes": rules.most_clicks,
        "classes": board.classes if rules.has_right_answer else (),
        **geometry(board, rules),
    }


def _scene(viewing: Viewing, *, hidden: bool) -> tuple[Rules, Board, Item, Progress]:
    """What is drawn. Once the image is hidden, that is an empty canvas."""
    if hidden:
        return _BLANK, viewing.board, viewing.item, Progress()
    return viewing.rules, viewing.board, viewing.item, viewing.progress


def drawing(rules: Rules, board: Board, item: Item, progress: Progress, *, known_clicks: int = 0) -> State:
    """A grid is sent whole each time. Of a picture, only the new glimpses are, to lay over its background."""
    shown = patches(board, rules, showing(rules, progress.clicks))
    if not board.is_picture:
        canvas = view_of(rules, board, item.image, progress).canvas
        return {"patches": shown, "canvas": encoded(canvas.tobytes())}
    new = showing(rules, progress.clicks[known_clicks:])  # with none, the picture is not even decoded
    return {"patches": shown, "glimpses": [glimpse_png(rules, board, item.image, cell) for cell in new]}


def answer(viewing: Viewing) -> State:
    """The class, with what each episode earned. A full-size picture stays on the server even now."""
    trial, rules, board, progress = viewing
    clicks = progress.clicks[: len(progress.choices)]
    shown = {
        "label": trial.label,
        "episodes": [
            {"row": row, "col": col, "classes": choice, "score": episode_score(rules, choice, trial.label)}
            for (row, col), choice in zip(clicks, progress.choices, strict=True)
        ],
    }
    if board.is_picture:
        return shown
    whole = {"image": encoded(viewing.item.image.tobytes()), "patches": patches(board, rules, clicks)}
    return shown | whole | geometry(board, rules)


def canvas_png(trial: Trial) -> Callable[[], bytes]:
    """All that shows now, at the canvas's size."""
    viewing = Viewing.of(trial)
    rules, board, item, progress = _scene(viewing, hidden=viewing.is_hidden)

    def draw() -> Image:
        cells = view_of(rules, board, item.image, progress).canvas
        return cells.repeat(board.cell_px, axis=0).repeat(board.cell_px, axis=1)

    return _later(draw)


def background_png(trial: Trial) -> Callable[[], bytes]:
    """It is fetched apart from the steps, which would all wait while a picture is decoded and blurred."""
    viewing = Viewing.of(trial)
    rules, board, item, progress = _scene(viewing, hidden=viewing.is_hidden)
    return _later(lambda: coarse_background(rules, board, item.image, progress.last_choice))


def _later(draw: Callable[[], Image]) -> Callable[[], bytes]:
    return lambda: _PAINTERS.submit(lambda: png_of(draw())).result()


def geometry(board: Board, rules: Rules) -> State:
    side = patch_side(rules, board)
    reach = patch_reach(side)
    shape = {
        "rows": board.rows,
        "cols": board.cols,
        "cell_px": board.cell_px,
        "is_picture": board.is_picture,
        "patch_cells": side,
        "aperture": rules.aperture,
        "aim": (-reach, -reach, reach + 1, reach + 1),  # a patch, from the cell that it is aimed at
    }
    if board.is_picture:
        return shape
    return shape | {"row_cells": np.count_nonzero(aperture(side, rules.aperture), axis=1).tolist()}


def patches(board: Board, rules: Rules, clicks: Iterable[Cell]) -> list[Box]:
    side = patch_side(rules, board)
    return [_box(board, cell, side) for cell in clicks]


@lru_cache(maxsize=4096)
def _box(board: Board, cell: Cell, patch_cells: int) -> Box:
    rows, cols = patch_slices(cell, patch_cells)
    return rows.start, cols.start, min(rows.stop, board.rows), min(cols.stop, board.cols)
