"""What is shown where no glimpse is."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.task.board import Board, Image, Mask
from attention_mnist.core.task.rules import Rules

PICTURE_BLANK = 128  # against black, a glimpse of a dark picture would not be seen

_STRIP = 128  # values of a row at a time: a whole photograph as floats would cost each thread 10 MB
_Weights = NDArray[np.float32]


def compose(
    rules: Rules,
    board: Board,
    image: Image,
    revealed: Mask,
    last_choice: tuple[str, ...],
    background: Image | None = None,
) -> Image:
    """What is shown: the revealed cells of the image over the background, which may be known already."""
    if background is None:
        background = background_of(rules, board, image, last_choice)
    return np.where(revealed if image.ndim == 2 else revealed[..., None], image, background)


def background_of(rules: Rules, board: Board, image: Image, last_choice: tuple[str, ...]) -> Image:
    """The background at the image's own size."""
    coarse = coarse_background(rules, board, image, last_choice)
    if coarse.shape == image.shape:
        return coarse
    return _filtered(coarse, _stretch(len(coarse), board.rows), _stretch(coarse.shape[1], board.cols))


def coarse_background(rules: Rules, board: Board, image: Image, last_choice: tuple[str, ...]) -> Image:
    """The background in as few pixels as hold it, to be stretched smoothly over the canvas.

    On a grid it has a value for each cell. Only a blur depends on the image.
    """
    if rules.background == "class_mean":
        return _class_mean(board, last_choice, rules.background_strength)
    if rules.background == "blur":
        sigma = rules.blur_sigma_px / board.cell_px
        step = max(sigma / 4, 1) if board.is_picture else 1
        return _filtered(image, _gaussian(board.rows, sigma, step), _gaussian(board.cols, sigma, step))
    if board.is_picture:
        return np.full((1, 1, 3), PICTURE_BLANK, dtype=np.uint8)
    return np.zeros_like(image)


@lru_cache(maxsize=2048)
def _class_mean(board: Board, classes: tuple[str, ...], strength: float) -> Image:
    return np.rint(board.mean_of(classes) * strength).astype(np.uint8)


def _filtered(image: Image, down: _Weights, across: _Weights) -> Image:
    """Each pixel of the result is a weighted sum of the image's rows, and then of its columns."""
    lines = image.reshape(len(image), -1)
    mixed = np.empty((len(down), lines.shape[1]), dtype=np.float32)
    for start in range(0, lines.shape[1], _STRIP):
        mixed[:, start : start + _STRIP] = down @ lines[:, start : start + _STRIP].astype(np.float32)
    result: Image = np.rint(across @ mixed.reshape(len(down), image.shape[1], -1)).astype(np.uint8)
    return result.reshape(len(down), len(across), *image.shape[2:])


@lru_cache(maxsize=16)
def _gaussian(length: int, sigma: float, step: float) -> _Weights:
    """Weights that blur a line and sample it about every `step`. They sum to 1, so edges do not darken."""
    distance = _centres(math.ceil(length / step), length)[:, None] - np.arange(length)
    # Weights too small to matter would be subnormal numbers, which are slow to multiply.
    weights = np.where(abs(distance) <= 5 * sigma, np.exp(-0.5 * (distance / sigma) ** 2), 0)
    scaled: _Weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return scaled


@lru_cache(maxsize=16)
def _stretch(samples: int, length: int) -> _Weights:
    """Weights that interpolate linearly between samples, as a browser does."""
    places = _centres(length, samples).clip(0, samples - 1)
    weights: _Weights = (1 - abs(places[:, None] - np.arange(samples))).clip(min=0).astype(np.float32)
    return weights


def _centres(parts: int, length: int) -> NDArray[np.float64]:
    return (np.arange(parts) + 0.5) * length / parts - 0.5
