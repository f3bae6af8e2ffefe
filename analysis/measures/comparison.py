"""Click maps against each other: two sources, two halves of one, or a source and the class means."""

from collections.abc import Callable, Iterator, Sequence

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
        info, by_person = self.sample.set, np.ascontiguousarray(weights.T)
        for start in range(0, self.counts.shape[0], info.rows * info.cols):
            counts = self.counts[start : start + info.rows * info.cols] @ by_person
            yield np.ascontiguousarray(counts.T, dtype=np.float64).reshape(-1, info.rows, info.cols)

    def between_halves(self, score: Score, weights: np.ndarray) -> Floats:
        """Scores by weighting × class, each on its own random split of the people."""
        first = self.sample.splits[: len(weights)]
        return _by_class(score, self.under(weights * first), self.under(weights * ~first))

    def split_half(self, score: Score) -> Floats:
        return _mean(self.between_halves(score, self.everyone.repeat(SPLITS, axis=0)), axis=0)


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

    `ceiling` is the same metric between random halves of the reference. If either source has a fixed first
    glimpse, episode 1 is left out of both.
    """
    if not reference.set.same_task(other.set):
        raise UserError(
            f"{reference.name} and {other.name} differ in classes or image size: no maps to compare."
        )
    samples = [
        Sample(each.usable() if usable_only else each, seed + n) for n, each in enumerate((reference, other))
    ]
    from_episode = max(sample.first_free_episode for sample in samples)
    first, second = (ClassMaps(sample, phase, from_episode) for sample in samples)

    def score(truth: Floats, prediction: Floats) -> Floats:
        return np.stack(list(maps.compare(truth, prediction, sigma_cells).values()), axis=-1)

    value = _by_class(score, first.under(first.everyone), second.under(second.everyone))[0]
    drawn = _by_class(score, first.under(first.resampled), second.under(second.resampled))
    labels = [*reference.set.classes, ALL_CLASSES]
    estimate = _with_average(value, drawn, first.thin & second.thin, list(METRICS))
    table = tidy(estimate, label=labels, metric=list(METRICS))
    ceiling = np.where(np.isnan(value), np.nan, first.split_half(score))
    return table.assign(ceiling=np.append(ceiling, _mean(ceiling, axis=0)))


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
