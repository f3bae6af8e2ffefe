"""How well maps agree: with another source's, and with each other as the number of viewers grows."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from attention_mnist.analysis.measures.maps import correlation, ratio
from attention_mnist.analysis.pictures import maps
from attention_mnist.analysis.pictures.maps import Floats
from attention_mnist.analysis.pictures.points import Viewed

ENOUGH = 0.9  # between two groups; each map then correlates at 0.95 with that of an endless crowd
ORDERS = 40  # random orders of a picture's viewers
MOST_VIEWERS = 100  # of one picture, in a curve
MOST_PICTURES = 200  # in a curve
_CELLS_AT_ONCE = 100_000

Each = TypeVar("Each")


class Match(NamedTuple):
    correlation: float
    nss: float


class Curve(NamedTuple):
    """Entry n is for n + 1 viewers."""

    values: Floats  # means over pictures
    pictures: list[int]  # behind each mean


class Curves(NamedTuple):
    between_groups: Curve  # the correlation between two separate groups of that many viewers
    correlation: Curve  # with the other source's map
    nss: Curve


def match(viewed: Viewed, other: Viewed, sigma_px: float | None) -> Match:
    """Pearson's correlation of the two maps, and the mean z-score of the first at the other's points."""
    heat = viewed.coarse_map(sigma_px)
    under = maps.map_at(other.pixels, viewed.pixels, viewed.size, viewed.sigma(sigma_px)).mean()
    nss = ratio(under - heat.mean(), heat.std())
    return Match(float(correlation(heat, other.coarse_map(sigma_px))), float(nss))


def curves(pairs: Sequence[tuple[Viewed, Viewed | None]], sigma_px: float | None) -> Curves:
    """Each pair is one picture's points, and the other source's if it has any there."""
    several = [pair for pair in pairs if pair[0].viewers > 1]
    found = [curves_of(*pair, sigma_px) for pair in spread_over(several, MOST_PICTURES)]
    return Curves(*(mean_curve(each[index] for each in found) for index in range(3)))


def viewers_needed(between_groups: Curve) -> int | None:
    """The group size at which agreement is ENOUGH. Beyond the curve it is a Spearman–Brown forecast."""
    values = between_groups.values
    if not len(values) or values[-1] < 0.05:
        return None
    if values[-1] >= ENOUGH:
        return int(np.argmax(values >= ENOUGH)) + 1
    return math.ceil(len(values) * ENOUGH / (1 - ENOUGH) * float((1 - values[-1]) / values[-1]))


def spread_over(many: Sequence[Each], most: int) -> list[Each]:
    """All of them, or `most` at even steps."""
    count = min(most, len(many))
    return [many[index * len(many) // count] for index in range(count)]


def curves_of(viewed: Viewed, other: Viewed | None, sigma_px: float | None) -> list[Floats]:
    """The values of `Curves` on one picture.

    A group's map is the sum of its viewers', so their covariances give every group's figures.
    """
    if viewed.viewers < 2:
        return [np.empty(0)] * 3
    sigma_px, random = viewed.sigma(sigma_px), np.random.default_rng(len(viewed.pixels))
    # In order of appearance, so that what viewers are called changes nothing.
    people = random.permutation(list(dict.fromkeys(viewed.viewer.tolist())))[:MOST_VIEWERS]
    own = [viewed.viewer == person for person in people]
    point_sets = [viewed.pixels[rows] for rows in own] + ([other.pixels] if other else [])
    means, covariance = _moments(point_sets, maps.coarse_axes(viewed.size, sigma_px), sigma_px)
    orders = random.permuted(np.tile(np.arange(len(people)), (ORDERS, 1)), axis=1)

    def summed(rows: np.ndarray, cols: np.ndarray) -> Floats:
        """Order × n: the covariance between the first n of `rows` and the first n of `cols`."""
        block = covariance[rows[:, :, None], cols[:, None, :]]
        return np.asarray(block.cumsum(axis=1).cumsum(axis=2).diagonal(axis1=1, axis2=2))

    half = len(people) // 2
    first, second = orders[:, :half], orders[:, half : 2 * half]
    between = ratio(summed(first, second), np.sqrt(summed(first, first) * summed(second, second)))
    if other is None:
        return [between.mean(axis=0), np.empty(0), np.empty(0)]
    spread = np.sqrt(summed(orders, orders))
    shared = ratio(covariance[-1, orders].cumsum(axis=1), spread * np.sqrt(covariance[-1, -1]))
    # One's map under the other's points sums to the same as the other's map under one's own.
    under = maps.map_at(viewed.pixels, other.pixels, viewed.size, sigma_px) / len(other.pixels)
    above_mean = np.array([under[rows].sum() for rows in own]) - means[:-1]
    return [each.mean(axis=0) for each in (between, shared, ratio(above_mean[orders].cumsum(axis=1), spread))]


def _moments(point_sets: list[Floats], axes: maps.Axes, sigma_px: float) -> tuple[Floats, Floats]:
    """The means and covariances of their maps, a band of rows at a time."""
    cells = len(axes.x_px) * len(axes.y_px)
    sums, products = np.zeros(len(point_sets)), np.zeros((len(point_sets),) * 2)
    for y_px in np.array_split(axes.y_px, cells // _CELLS_AT_ONCE + 1):
        band = np.array(
            [maps.map_on(axes._replace(y_px=y_px), each, sigma_px).ravel() for each in point_sets]
        )
        sums += band.sum(axis=1)
        products += band @ band.T
    return sums / cells, products / cells - np.outer(sums, sums) / cells**2


def mean_curve(of_pictures: Iterable[Floats]) -> Curve:
    """It ends where over a tenth of the pictures have dropped out, which would bend it."""
    filled = [each for each in of_pictures if len(each) and np.isfinite(each).all()]
    length = sorted(map(len, filled))[len(filled) // 10] if filled else 0
    columns = [[each[index] for each in filled if index < len(each)] for index in range(length)]
    return Curve(np.array([np.mean(each) for each in columns]), [len(each) for each in columns])
