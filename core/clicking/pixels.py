"""Pixels as the page gets them. Every encoding here is lossless, so the page paints the very values."""

import base64
import io

import numpy as np

from attention_mnist.core.task import (
    Board,
    Cell,
    Image,
    Rules,
    patch_in_box,
    patch_side,
    patch_slices,
)


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def png_of(image: Image) -> bytes:
    from PIL.Image import fromarray  # a study of digits starts without it

    png = io.BytesIO()
    fromarray(image).save(png, "PNG", compress_level=1)
    return png.getvalue()


def glimpse_png(rules: Rules, board: Board, image: Image, cell: Cell) -> str:
    """One glimpse in the box that bounds it. Outside the aperture its colours are erased, not only clear."""
    side = patch_side(rules, board)
    inside = patch_in_box(cell, side, rows=board.rows, cols=board.cols, shape=rules.aperture)
    opaque = np.full((*inside.shape, 4), 255, dtype=np.uint8)
    opaque[..., :3] = image[patch_slices(cell, side)]
    return encoded(png_of(opaque * inside[..., None]))
