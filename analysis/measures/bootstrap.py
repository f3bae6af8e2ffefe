"""95% intervals from resampling whole clusters (participants or stimuli) with replacement."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_mnist.analysis.measures.maps import Floats, ratio

RESAMPLES = 1000
SEED = 0

Indices = NDArray[np.int64]


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


class Bootstrap:
    """One set of resamples, shared by all measures of a source."""

    def __init__(self, clusters: int, rng: np.random.Generator, resamples: int = RESAMPLES) -> None:
        self.clusters = clusters
        self.weights = np.empty((resamples, clusters), dtype=np.float32)  # times each cluster is drawn
        for weights in self.weights:
            weights[:] = np.bincount(rng.integers(max(clusters, 1), size=clusters), minlength=clusters)

    def means(self, cluster: Indices, values: ArrayLike, group: ArrayLike = 0, groups: int = 1) -> Estimate:
        """The mean of `values` in each group, skipping NaN."""
        return self.of_means(lambda means: means, cluster, values, group, groups)

    def of_means(
        self,
        statistic: Callable[[Floats], Floats],
        cluster: Indices,
        values: ArrayLike,
        group: ArrayLike,
        groups: int,
    ) -> Estimate:
        """A statistic of the groups' means, which it gets along the last axis."""
        sums, counts = self.totals(cluster, values, group, groups)
        return self.of_totals(statistic, sums, counts)

    def totals(
        self, cluster: Indices, values: ArrayLike, group: ArrayLike, groups: int
    ) -> tuple[Floats, Floats]:
        """Sums and counts of the known values, by cluster × group."""
        numbers = np.asarray(values, dtype=np.float64)
        known = ~np.isnan(numbers)
        slot, shape = (cluster * groups + np.asarray(group, dtype=np.int64))[known], (self.clusters, groups)
        sums = np.bincount(slot, numbers[known], self.clusters * groups).reshape(shape)
        counts = np.bincount(slot, minlength=self.clusters * groups).reshape(shape)
        return sums.astype(np.float64), counts.astype(np.float64)

    def of_totals(self, statistic: Callable[[Floats], Floats], sums: Floats, counts: Floats) -> Estimate:
        value = statistic(ratio(sums.sum(axis=0), counts.sum(axis=0)))
        drawn = ratio(self.weights @ sums.astype(np.float32), self.weights @ counts.astype(np.float32))
        # A mean that rests on one cluster comes out the same in every resample, which is no interval.
        drawn[:, np.count_nonzero(counts, axis=0) < 2] = np.nan
        return middle_95(value, statistic(drawn))


def middle_95(value: Floats, samples: Floats) -> Estimate:
    """The resamples' middle 95%, stretched to the value if rounding or a skew leaves that outside."""
    low, high = percentiles(samples, (0.025, 0.975))
    return Estimate(value, np.minimum(low, value), np.maximum(high, value))


def percentiles(samples: Floats, shares: tuple[float, ...]) -> list[Floats]:
    """Along the first axis, skipping NaN."""
    ordered = np.sort(samples, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(samples), axis=0) - 1, 0)
    return [
        np.take_along_axis(ordered, np.rint(share * last).astype(int)[None], axis=0)[0] for share in shares
    ]


def centred(value: Floats, samples: Floats) -> Estimate:
    """The resamples' spread, laid around the value.

    A resample repeats clicks, so its map is rougher than the real one and scores worse on every metric.
    Plain percentiles would carry that bias, and could miss the value itself.
    """
    low, middle, high = percentiles(samples, (0.025, 0.5, 0.975))
    return Estimate(value, value + low - middle, value + high - middle)


def mean_interval(values: ArrayLike, clusters: ArrayLike, seed: int = SEED) -> tuple[float, float, float]:
    """The mean of any values and its 95% interval, resampling the clusters that they are labelled with."""
    names, cluster = np.unique(np.asarray(clusters), return_inverse=True)
    value, low, high = Bootstrap(len(names), np.random.default_rng(seed)).means(cluster, values)
    return float(value[0]), float(low[0]), float(high[0])
