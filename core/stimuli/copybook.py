"""Drawn forms of the letters for which EMNIST's own images are a poor guide.

Much of the class M is shaped like m, for one, so a classifier is confident of such images in both cases.
Among C, O, q and R it is most confident of blots and flourishes.
"""

from itertools import pairwise, product

import numpy as np

from attention_mnist.core.stimuli.datasets import crop
from attention_mnist.core.stimuli.idx import SIDE
from attention_mnist.core.task import Image

# Pen strokes through x,y points, from the top left of a box of 8 by 8.
STROKES = {
    "C": ["8,1 6,0 3,0 1,1 0,3 0,5 1,7 3,8 6,8 8,7"],
    "F": ["8,0 1,0 1,8", "1,4 6,4"],
    "f": ["8,1 7,0 5,0 4,1 4,8", "0,4 7,4"],
    "I": ["0,0 8,0", "4,0 4,8", "0,8 8,8"],
    "i": ["4,0 4,0", "4,3 4,8"],
    "K": ["1,0 1,8", "7,0 1,4 7,8"],
    "k": ["2,0 2,8", "6,3 2,5 7,8"],
    "M": ["0,8 1,0 4,6 7,0 8,8"],
    "m": ["0,2 0,6", "0,3 2,2 3,2 4,3 4,6", "4,3 6,2 7,2 8,3 8,6"],
    "O": ["3,0 1,1 0,3 0,5 1,7 3,8 5,8 7,7 8,5 8,3 7,1 5,0 3,0"],
    "q": ["6,1 5,0 3,0 1,1 1,3 3,4 6,3", "6,0 6,8 8,7"],
    "R": ["1,8 1,0 5,0 7,1 7,3 5,4 1,4", "3,4 8,8"],
    "U": ["0,0 0,5 1,7 3,8 5,8 7,7 8,5 8,0"],
    "u": ["0,1 0,6 1,7 3,7 6,5", "6,1 6,6 8,7"],
    "Y": ["0,0 4,4 8,0", "4,4 4,8"],
    "y": ["1,0 4,4", "8,0 1,8"],
}
HALF_WIDTHS = (7, 9, 11)  # in cells; the half height is always 11
SLANTS = (-1, 0, 1, 2)  # cells by which the top leans to the right of the middle
FINE = 4  # points per cell, each way


def drawn_forms(letter: str) -> Image:
    """The letter at several widths and slants, cropped like a stimulus."""
    return np.stack([_draw(letter, *style) for style in product(HALF_WIDTHS, SLANTS)])


def _draw(letter: str, half_width: int, slant: int) -> Image:
    y, x = np.mgrid[: SIDE * FINE, : SIDE * FINE] - SIDE * FINE // 2
    inked = np.zeros(x.shape, dtype=np.bool_)
    for stroke in STROKES[letter]:
        in_box = np.array([point.split(",") for point in stroke.split()], dtype=np.int64) - 4
        points = in_box @ np.array([[half_width, 0], [-slant, 11]]) * FINE // 4
        for start, end in pairwise(points):
            for pen_x, pen_y in start + (end - start) * np.arange(25)[:, None] // 24:
                inked |= (x - pen_x) ** 2 + (y - pen_y) ** 2 <= (FINE + 1) ** 2
    coverage = inked.reshape(SIDE, FINE, SIDE, FINE).sum(axis=(1, 3))
    return crop((coverage * 255 // FINE**2).astype(np.uint8))
