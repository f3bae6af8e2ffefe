"""Attributes and relations that follow from boxes alone, for many boxes at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attention_mnist.turing.regions import Region

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


class Boxes(NamedTuple):
    """In pixels, so that equal lengths compare as equal."""

    left: Numbers
    top: Numbers
    right: Numbers
    bottom: Numbers
    image_width: Numbers
    image_height: Numbers

    @property
    def width(self) -> Numbers:
        return self.right - self.left

    @property
    def height(self) -> Numbers:
        return self.bottom - self.top

    def take(self, indices: Indices) -> "Boxes":
        return Boxes(*(column[indices] for column in self))

    def partly_in(self, region: Region) -> Flags:
        return (
            (self.left < region.right * self.image_width)
            & (self.right > region.left * self.image_width)
            & (self.top < region.bottom * self.image_height)
            & (self.bottom > region.top * self.image_height)
        )


def _gap_across(a: Boxes, b: Boxes) -> Numbers:
    return np.maximum(a.left, b.left) - np.minimum(a.right, b.right)


def _gap_down(a: Boxes, b: Boxes) -> Numbers:
    return np.maximum(a.top, b.top) - np.minimum(a.bottom, b.bottom)


def _near(a: Boxes, b: Boxes) -> Flags:
    gap = np.hypot(np.maximum(_gap_across(a, b), 0), np.maximum(_gap_down(a, b), 0))
    return gap < np.maximum(a.width, b.width)


MEASURES: dict[str, Callable[[Boxes], Numbers]] = {
    "height": lambda box: box.height / box.image_height,
    "width": lambda box: box.width / box.image_width,
    "aspect": lambda box: box.width / np.maximum(box.height, 1e-9),
    "bottom": lambda box: box.bottom / box.image_height,
}

COMPARISONS: dict[str, Callable[[Boxes, Boxes], Flags]] = {
    "left_of": lambda a, b: a.left + a.right < b.left + b.right,
    "lower_than": lambda a, b: a.bottom > b.bottom,
    "taller_than": lambda a, b: a.height > b.height,
    "wider_than": lambda a, b: a.width > b.width,
    "overlaps": lambda a, b: (_gap_across(a, b) < 0) & (_gap_down(a, b) < 0),
    "level_with": lambda a, b: -_gap_down(a, b) > np.minimum(a.height, b.height) / 2,
    "near": _near,
}
