"""One picture's map: its points, counted per pixel and smoothed by a Gaussian, with zeros beyond the edges.

A Gaussian is separable, so a map is the product of two thin matrices. It is also smooth, so a grid much
coarser than the pixels gives its mean, spread and correlations to three decimals.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

SIGMAS_PER_DIAGONAL = 42  # 19 px at 640×480: a degree of visual angle in the OSIE gaze data
_SAMPLES_PER_SIGMA = 3
_POINTS_AT_ONCE = 4096


class Size(NamedTuple):
    width_px: int
    height_px: int


class Axes(NamedTuple):
    """Where a map is sampled, in pixels from the centre of the first."""

    x_px: Floats
    y_px: Floats


def default_sigma_px(size: Size) -> float:
    return float(max(1, round(math.hypot(*size) / SIGMAS_PER_DIAGONAL)))


def picture_map(
    x_px: ArrayLike, y_px: ArrayLike, *, width_px: int, height_px: int, sigma_px: float | None = None
) -> Floats:
    """Row × column, in points per pixel."""
    size = Size(width_px, height_px)
    return map_on(axes_of(size, step_px=1), pixels_of(x_px, y_px), sigma_px or default_sigma_px(size))


def pixels_of(x_px: ArrayLike, y_px: ArrayLike) -> Floats:
    """Point × (x, y): the pixel that each point lies in."""
    return np.floor(np.column_stack([np.asarray(x_px, dtype=np.float64), np.asarray(y_px, dtype=np.float64)]))


def axes_of(size: Size, *, step_px: float) -> Axes:
    """The centres of equal cells that tile the picture, none smaller than a pixel."""

    def centres(length_px: int) -> Floats:
        cells = math.ceil(length_px / max(step_px, 1))
        return (np.arange(cells, dtype=np.float64) + 0.5) * length_px / cells - 0.5

    return Axes(centres(size.width_px), centres(size.height_px))


def coarse_axes(size: Size, sigma_px: float) -> Axes:
    return axes_of(size, step_px=min(sigma_px / _SAMPLES_PER_SIGMA, min(size) / 32))


def map_on(axes: Axes, pixels: Floats, sigma_px: float) -> Floats:
    heat = np.zeros((len(axes.y_px), len(axes.x_px)))
    for some in _batches(pixels):
        heat += _bells(some[:, 1], axes.y_px, sigma_px).T @ _bells(some[:, 0], axes.x_px, sigma_px)
    return heat


def map_at(places: Floats, pixels: Floats, size: Size, sigma_px: float) -> Floats:
    """The map of `pixels` at each of `places`, without pairing every point with every place.

    Smoothing by σ is smoothing twice by σ/√2: once from the points to a grid, and once from there.
    """
    step_px, half_px = sigma_px / 2, sigma_px / math.sqrt(2)
    axes = Axes(*(np.arange(-3 * sigma_px, side + 3 * sigma_px, step_px, dtype=np.float64) for side in size))
    halfway = map_on(axes, pixels, half_px) * step_px**2
    values = [
        (_bells(some[:, 1], axes.y_px, half_px) @ halfway * _bells(some[:, 0], axes.x_px, half_px)).sum(1)
        for some in _batches(places)
    ]
    return np.concatenate(values)


def _batches(pixels: Floats) -> list[Floats]:
    return np.array_split(pixels, len(pixels) // _POINTS_AT_ONCE + 1)


def _bells(centres: Floats, axis: Floats, sigma_px: float) -> Floats:
    """Centre × place on the axis."""
    distinct, which = np.unique(centres, return_inverse=True)
    # Far tails are held above the range where arithmetic turns slow.
    squares = np.minimum((np.subtract.outer(distinct, axis) / sigma_px) ** 2, 200)
    return np.asarray((np.exp(-0.5 * squares) / (sigma_px * math.sqrt(2 * math.pi)))[which])
