"""What the page is sent to draw. Nothing about a running trial leaves except through `view_of`."""

import base64
import io
from collections.abc import Iterable
from functools import lru_cache

from attention_mnist.core.sessions.task import State, Trial
from attention_mnist.core.task import (
    Board,
    Cell,
    Image,
    Progress,
    Rules,
    episode_score,
    patch_reach,
    patch_slices,
    view_of,
)

Box = tuple[int, int, int, int]  # the top, left, bottom and right edges, in cells


def view_at(trial: Trial, progress: Progress) -> State:
    rules, stimulus_set = Rules.from_json(trial.rules), trial.stimulus_set
    board = stimulus_set.board
    view = view_of(rules, board, stimulus_set.by_name[trial.stimulus].image, progress)
    is_fixed = rules.first_glimpse == "fixed" and not progress.clicks
    fixed = Cell(rules.first_row, rules.first_col) if is_fixed else None
    return {
        **_unchanging(board, trial.rules),
        "episode": progress.episode(rules),
        "step": progress.next_step(rules),
        "canvas": encoded(view.canvas),
        "clicks": [[row, col] for row, col in progress.clicks],
        "patches": patches(board, rules, progress.clicks),
        "selected": progress.last_choice,
        "fixed_cell": fixed and list(fixed),
        "fixed_patch": fixed and patches(board, rules, [fixed])[0],
    }


@lru_cache(maxsize=64)
def _unchanging(board: Board, rules_json: str) -> State:
    rules = Rules.from_json(rules_json)
    reach = patch_reach(rules.patch_cells)
    return {
        "episodes": rules.episodes,
        "set": board.name,
        "classes": board.classes,
        **geometry(board, rules),
        "aim": (-reach, -reach, reach + 1, reach + 1),  # a patch, from the cell that it is aimed at
    }


def answer(trial: Trial, progress: Progress) -> State:
    """The whole image and its class, with what each episode earned."""
    rules, stimulus_set = Rules.from_json(trial.rules), trial.stimulus_set
    return {
        "label": trial.label,
        "image": encoded(stimulus_set.by_name[trial.stimulus].image),
        **geometry(stimulus_set.board, rules),
        "patches": patches(stimulus_set.board, rules, progress.clicks[: len(progress.choices)]),
        "episodes": [
            {"row": row, "col": col, "classes": choice, "score": episode_score(rules, choice, trial.label)}
            for (row, col), choice in zip(progress.clicks, progress.choices, strict=False)
        ],
    }


def canvas_png(view: State) -> bytes:
    """Drawn from the very view that the page gets, so it cannot show more."""
    from PIL import Image

    cells = Image.frombytes("L", (view["cols"], view["rows"]), base64.b64decode(view["canvas"]))
    size = (cells.width * view["cell_px"], cells.height * view["cell_px"])
    png = io.BytesIO()
    cells.resize(size, Image.Resampling.NEAREST).save(png, "PNG")
    return png.getvalue()


def geometry(board: Board, rules: Rules) -> State:
    return {
        "rows": board.rows,
        "cols": board.cols,
        "cell_px": board.cell_px,
        "patch_cells": rules.patch_cells,
    }


def encoded(image: Image) -> str:
    return base64.b64encode(image.tobytes()).decode()


def patches(board: Board, rules: Rules, clicks: Iterable[Cell]) -> list[Box]:
    return [_box(board, cell, rules.patch_cells) for cell in clicks]


@lru_cache(maxsize=4096)
def _box(board: Board, cell: Cell, patch_cells: int) -> Box:
    rows, cols = patch_slices(cell, patch_cells)
    return rows.start, cols.start, min(rows.stop, board.rows), min(cols.stop, board.cols)
