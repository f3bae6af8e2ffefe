"""Pixels as the page gets them. Every encoding here is lossless, so the page paints the very values."""

import base64
import struct
import zlib

import numpy as np

from attention_mnist.core.task import Board, Cell, Image, Rules, patch_in_box, patch_side, patch_slices

_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # PNG's, by channels: grey, RGB and RGBA
_LESS_THE_ROW_ABOVE = 2  # PNG's filter


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def png_of(image: Image) -> bytes:
    """Pillow takes nearly three times as long over a glimpse, which would be a fifth of a click's cost."""
    height, width, channels = np.atleast_3d(image).shape
    values = image.reshape(height, -1)
    rows = np.full((height, 1 + width * channels), _LESS_THE_ROW_ABOVE, dtype=np.uint8)
    rows[:, 1:] = values
    rows[1:, 1:] -= values[:-1]
    header = struct.pack(">IIBBxxx", width, height, 8, _COLOUR_TYPES[channels])
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.data, 1), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def glimpse_png(rules: Rules, board: Board, image: Image, cell: Cell) -> str:
    """One glimpse in the box that bounds it. Outside the aperture its colours are erased, not only clear."""
    side = patch_side(rules, board)
    inside = patch_in_box(cell, side, rows=board.rows, cols=board.cols, shape=rules.aperture)
    rgba = np.full((*inside.shape, 4), 255, dtype=np.uint8)
    rgba[..., :3] = image[patch_slices(cell, side)]
    rgba.view(np.uint32)[~inside] = 0  # quicker than a channel at a time
    return encoded(png_of(rgba))
