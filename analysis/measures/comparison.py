"""Click maps against each other: two sources, two halves of one, or a source and the class means."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.measures import maps
from attention_mnist.analysis.measures.bootstrap import SEED, Estimate, centred
from attention_mnist.analysis.measures.maps import METRICS, SMOOTHING_CELLS, Floats, ratio
from attention_mnist.analysis.measures.sample import ALL_CLASSES, MAP_RESAMPLES, Phase, Sample, tidy
from attention_mnist.core.errors import UserError

SPLITS = 50
# A spread that is laid around a value can reach past what its metric can be.
_RANGES = {
    "kl_bits": (0, np.inf),
    "correlation": (-1, 1),
    "similarity": (0, 1),
    "nss": (-np.inf, np.inf),
    "auc": (0, 1),
}

Score = Callable[[Floats, Floats], Floats]  # two stacks of click counts give one or more values per pair


class ClassMaps:
    """A sample's click counts for each class, under any weighting of its people."""

    def __init__(self, sample: Sample, phase: Phase, from_episode: int) -> None:
        self.sample = sample
        self.counts = sample.clicks_by_person(phase, from_episode)
        self.everyone = np.ones((1, self.counts.shape[1]), dtype=np.float32)
        cluster_of_person = np.zeros(self.counts.shape[1], dtype=np.int64)
        cluster_of_person[sample.person] = sample.cluster
        self.resampled = sample.bootstrap.weights[:MAP_RESAMPLES, cluster_of_person]
        # A class that rests on one cluster looks the same in every resample, which is no interval.
        pairs = np.unique(sample.label * sample.bootstrap.clusters + sample.cluster)
        self.thin = (
            np.bincount(pairs // max(sample.bootstrap.clusters, 1), minlength=len(sample.set.classes)) < 2
        )

    def under(self, weights: np.ndarray) -> Iterator[Floats]:
        """For each class in turn, one map per row of weights."""
        info, by_person = self.sample.set, np.ascontiguousarray(weights.T, dtype=np.float32)
        for start in range(0, self.counts.shape[0], info.rows * info.cols):
            counts = self.counts[start : start + info.rows * info.cols] @ by_person
            yield np.ascontiguousarray(counts.T, dtype=np.float64).reshape(-1, info.rows, info.cols)

    def between_halves(self, score: Score, weights: np.ndarray) -> Floats:
        """Scores by weighting × class, each on its own random split of the people."""
        first = self.sample.splits[: len(weights)]
        return _by_class(score, self.under(weights * first), self.under(weights * ~first))

    def split_half(self, score: Score) -> Floats:
        return _mean(self.between_halves(score, self.everyone.repeat(SPLITS, axis=0)), axis=0)


class MapComparison:
    """How well the click maps of one source predict those of a reference, and what to hold that against.

    Each estimate is by class × metric, with the mean over the classes last. If either source has a fixed
    first glimpse, episode 1 is left out of both.
    """

    def __init__(
        self, reference: Sample, other: Sample, phase: Phase, sigma_cells: float = SMOOTHING_CELLS
    ) -> None:
        from_episode = max(reference.first_free_episode, other.first_free_episode)
        self._first, self._second = (ClassMaps(each, phase, from_episode) for each in (reference, other))
        self._sigma_cells, self._seed = sigma_cells, other.seed
        self._clicks = [int(each.sum()) for each in self._second.under(self._second.everyone)]  # by class

    def of_other(self) -> Estimate:
        first, second = self._first, self._second
        value = _by_class(self._score, first.under(first.everyone), second.under(second.everyone))[0]
        drawn = _by_class(self._score, first.under(first.resampled), second.under(second.resampled))
        return _with_average(value, drawn, first.thin & second.thin, list(METRICS))

    def class_blind(self, *, equal_counts: bool = False, intervals: bool = True) -> Estimate:
        """The reference's own clicks on all other classes, in place of the other source's on this one.

        A map of few clicks is rough and scores worse, so `equal_counts` draws as many as the other made.
        """
        first, rng = self._first, np.random.default_rng([self._seed, 2])

        def scores(weights: np.ndarray) -> Floats:
            everything: Floats = reduce(np.add, first.under(weights))
            found = []
            for own, clicks in zip(first.under(weights), self._clicks, strict=True):
                others = (everything - own) * bool(clicks)  # the same classes count as for the other source
                found.append(self._score(own, _some_of(others, clicks, rng) if equal_counts else others))
            return np.stack(found, axis=1)

        value = _mean(scores(first.everyone.repeat(SPLITS if equal_counts else 1, axis=0)), axis=0)
        drawn = scores(first.resampled) if intervals else np.full_like(value[None], np.nan)
        return _with_average(value, drawn, first.thin, list(METRICS))

    def ceiling(self) -> Floats:
        """The value between random halves of the reference."""
        ceiling = self._first.split_half(self._score)
        ceiling[np.equal(self._clicks, 0)] = np.nan
        return np.concatenate([ceiling, _mean(ceiling, axis=0)[None]])

    def _score(self, truth: Floats, prediction: Floats) -> Floats:
        return np.stack(list(maps.compare(truth, prediction, self._sigma_cells).values()), axis=-1)


def compare_maps(
    reference: Dataset,
    other: Dataset,
    *,
    phase: Phase = "all",
    sigma_cells: float = SMOOTHING_CELLS,
    usable_only: bool = True,
    seed: int = SEED,
) -> pd.DataFrame:
    """How well the click maps of `other` predict those of `reference`, for each class and on average.

    `ceiling` is the same metric between random halves of the reference. `class_blind` is that of the
    reference's clicks on the other classes, and `equal_class_blind` that of as many of them as `other` made.
    """
    if not reference.set.same_task(other.set):
        raise UserError(
            f"{reference.name} and {other.name} differ in classes or image size: no maps to compare."
        )
    first, second = (
        Sample(each.usable() if usable_only else each, seed + n) for n, each in enumerate((reference, other))
    )
    compared = MapComparison(first, second, phase, sigma_cells)
    table = tidy(compared.of_other(), label=[*reference.set.classes, ALL_CLASSES], metric=list(METRICS))
    return table.assign(
        ceiling=compared.ceiling().ravel(),
        class_blind=compared.class_blind(intervals=False).value.ravel(),
        equal_class_blind=compared.class_blind(equal_counts=True, intervals=False).value.ravel(),
    )


def agreement(clicks: ClassMaps) -> Estimate:
    """The correlation of the smoothed maps of two random halves of the people."""

    def score(first: Floats, second: Floats) -> Floats:
        return maps.correlation(maps.smooth(first), maps.smooth(second))

    return _with_average(
        clicks.split_half(score), clicks.between_halves(score, clicks.resampled), clicks.thin
    )


def likeness(clicks: ClassMaps, class_means: np.ndarray) -> Estimate:
    """The correlation of each class's click counts, unsmoothed, with its mean image."""
    value = _by_class(maps.correlation, clicks.under(clicks.everyone), iter(class_means))[0]
    drawn = _by_class(maps.correlation, clicks.under(clicks.resampled), iter(class_means))
    return _with_average(value, drawn, clicks.thin)


def _some_of(counts: Floats, clicks: int, rng: np.random.Generator) -> Floats:
    """So many clicks, drawn at random from each map. An empty map stays empty."""
    shares = np.nan_to_num(maps.normalise(counts)).reshape(len(counts), -1)
    return np.asarray(rng.multinomial(clicks, shares).reshape(counts.shape) * (counts > 0), dtype=np.float64)


def _by_class(score: Score, first: Iterator[Floats], second: Iterator[Floats]) -> Floats:
    return np.stack([score(*pair) for pair in zip(first, second, strict=True)], axis=1)


def _with_average(
    value: Floats, drawn: Floats, thin: np.ndarray, metrics: Sequence[str] = ("correlation",)
) -> Estimate:
    """Appends the mean over the classes. Several `metrics` lie along the last axis."""
    drawn[:, thin] = np.nan
    estimate = centred(
        np.concatenate([value, _mean(value, axis=0)[None]]),
        np.concatenate([drawn, _mean(drawn, axis=1)[:, None]], axis=1),
    )
    least, most = np.transpose([_RANGES[metric] for metric in metrics])
    return Estimate(*(np.clip(part, least, most) for part in estimate))


def _mean(values: Floats, axis: int) -> Floats:
    return ratio(np.nansum(values, axis=axis), np.count_nonzero(~np.isnan(values), axis=axis))
