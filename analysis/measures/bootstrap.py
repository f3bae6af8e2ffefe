"""95% intervals from resampling whole clusters (participants or stimuli) with replacement."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_mnist.analysis.measures.maps import Floats, ratio

RESAMPLES = 1000
SEED = 0
_WEIGHTS_AT_ONCE = 2**24  # as floats, which take four times the memory

Indices = NDArray[np.int64]


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


class Totals:
    """Sums and counts of the known values, by cluster × group."""

    def __init__(self, clusters: int, groups: int) -> None:
        self.sums = np.zeros((clusters, groups))
        self.counts = np.zeros((clusters, groups), dtype=np.float32)

    def add(self, cluster: Indices, values: ArrayLike, group: ArrayLike) -> None:
        numbers = np.asarray(values, dtype=np.float64)
        known = ~np.isnan(numbers)
        slot = (cluster * self.sums.shape[1] + np.asarray(group, dtype=np.int64))[known]
        np.add.at(self.sums.ravel(), slot, numbers[known])
        np.add.at(self.counts.ravel(), slot, np.float32(1))

    def compact(self) -> list[NDArray[Any]]:
        """The groups' exact means, and the sums and counts as the resamples need them."""
        means = ratio(self.sums.sum(axis=0), self.counts.sum(axis=0, dtype=np.float64))
        return [means, self.sums.astype(np.float32), self.counts]


class Bootstrap:
    """One set of resamples, shared by all measures of a source."""

    def __init__(self, clusters: int, rng: np.random.Generator, resamples: int = RESAMPLES) -> None:
        self.clusters = clusters
        self.weights = np.empty((resamples, clusters), dtype=np.uint8)  # times each cluster is drawn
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
        totals = Totals(self.clusters, groups)
        totals.add(cluster, values, group)
        return self.of_totals(statistic, [totals])

    def ratio(self, cluster: Indices, top: ArrayLike, bottom: ArrayLike) -> Estimate:
        """The sum of `top` over the sum of `bottom`."""
        totals = Totals(self.clusters, 1)
        totals.sums[:, 0], totals.counts[:, 0] = (
            np.bincount(cluster, np.nan_to_num(np.asarray(each, float)), self.clusters)
            for each in (top, bottom)
        )
        return self.of_totals(np.asarray, [totals])

    def of_totals(self, statistic: Callable[[Floats], Floats], totals: Iterable[Totals]) -> Estimate:
        """The groups of all the totals lie side by side. Each may be made just when it is needed."""
        value, sums, counts = map(np.hstack, zip(*map(Totals.compact, totals), strict=True))
        blocks = np.array_split(self.weights, 1 + self.weights.size // _WEIGHTS_AT_ONCE)
        drawn = np.concatenate([ratio(each @ sums, each @ counts) for each in map(np.float32, blocks)])
        # A mean that rests on one cluster comes out the same in every resample, which is no interval.
        drawn[:, np.count_nonzero(counts, axis=0) < 2] = np.nan
        return middle_95(statistic(value), statistic(drawn))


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
