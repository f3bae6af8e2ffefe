"""A glyph redrawn at a slant and stroke weight, and those traits measured from its pixels."""

from typing import NamedTuple

import numpy as np
from PIL import Image as Picture
from scipy import ndimage

from attention_mnist.core.task import Image
from attention_mnist.turing.geometry import Flags

# Glyphs are drawn well to either side of each threshold, so that a person can tell which holds.
LEANING_ABOVE, SLANTS = 0.2, (0.0, 0.42)  # pixels to the right for each pixel up
BOLD_ABOVE, WEIGHTS = 0.15, (0.095, 0.19)  # stroke width over height
_SMALLEST_LOOP = 0.004  # of the height squared
_DRAWN_PX = 64


class Style(NamedTuple):
    slant: float
    weight: float


def slant_of(ink: Flags) -> float:
    rows, cols = ink.nonzero()
    down = rows - rows.mean()
    return float(-(down @ cols) / max(down @ down, 1))


def stroke_width_px(ink: Flags) -> float:
    """Across a stroke, the mean distance to its edge is a quarter of its width."""
    padded = np.pad(ink, 1)
    return float(4 * (ndimage.distance_transform_edt(padded)[padded].mean() - 0.5))


def has_loop(ink: Flags) -> bool:
    spaces, _ = ndimage.label(~np.pad(ink, 1))
    enclosed = np.bincount(spaces.ravel())[2:]  # 0 is ink and 1 is the outside
    return bool((enclosed >= _SMALLEST_LOOP * len(ink) ** 2).any())


def traits_of(ink: Flags) -> frozenset[str]:
    slant = "slant=leaning" if slant_of(ink) > LEANING_ABOVE else "slant=upright"
    weight = "stroke=bold" if stroke_width_px(ink) / len(ink) > BOLD_ABOVE else "stroke=thin"
    return frozenset([slant, weight, *["loop"] * has_loop(ink)])


def cropped(ink: Flags) -> Flags:
    rows, cols = ink.nonzero()
    return ink[rows.min() : rows.max() + 1, cols.min() : cols.max() + 1]


def redrawn(image: Image, style: Style) -> Flags:
    grey = image.astype(np.float32) / image.max()
    small = grey > 0.45
    rows, cols = small.nonzero()
    tall, wide = np.ptp(rows) + 1, np.ptp(cols) + 1
    step = max(tall, wide / 1.2) / _DRAWN_PX  # source pixels for each new one
    shear = float(np.clip(style.slant - slant_of(small), -0.8, 0.8))
    matrix = np.array([[step, 0], [shear * step, step]])
    margin = _DRAWN_PX // 4
    shape = np.array([_DRAWN_PX + margin, int((wide + abs(shear) * tall) / step) + margin])
    centre = np.array([rows.max() + rows.min(), cols.max() + cols.min()]) / 2
    large = ndimage.affine_transform(
        grey, matrix, centre - matrix @ shape / 2, tuple(shape), order=1, mode="grid-constant"
    )
    return cropped(_reweighted(large > 0.45, style.weight * _DRAWN_PX))


def resized(ink: Flags, height_px: int) -> Flags:
    """To this height, so that equal sizes tie. A flat glyph, such as a dash, comes out lower."""
    scale = height_px / max(len(ink), ink.shape[1] / 1.8)
    height, width = (max(round(length * scale), 1) for length in ink.shape)
    picture = Picture.fromarray(ink.astype(np.uint8) * 255)
    grey = np.asarray(picture.resize((width, height), Picture.Resampling.BILINEAR))
    return cropped(grey >= grey.max() * 0.45)


def _reweighted(ink: Flags, width_px: float) -> Flags:
    now_px = stroke_width_px(ink)
    depth = ndimage.distance_transform_edt(ink) - ndimage.distance_transform_edt(~ink)
    depth = ndimage.gaussian_filter(depth - np.sign(depth) / 2, 1.0)
    # Thinning stops short of the ridge of each stroke, so that none breaks.
    deepest_near = ndimage.maximum_filter(depth, size=max(int(now_px), 3))
    thinned_by = np.minimum((now_px - width_px) / 2, np.maximum(deepest_near - width_px / 2 + 0.5, 0))
    result: Flags = depth > thinned_by
    return result if result.any() else ink
