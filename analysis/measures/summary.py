"""Every measure of one stimulus set under one version of the rules, as tidy tables."""

from functools import cached_property

import numpy as np
import pandas as pd

from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.measures import comparison, maps
from attention_mnist.analysis.measures.bootstrap import SEED, Estimate, Indices, Totals, middle_95
from attention_mnist.analysis.measures.counts import Counts
from attention_mnist.analysis.measures.maps import Floats, ratio
from attention_mnist.analysis.measures.sample import (
    ALL_CLASSES,
    AVERAGED,
    PHASES,
    Phase,
    Resampled,
    Sample,
    Stretch,
    sparse_counts,
    tidy,
)

EFFICIENCY = ("samples_to_recognise", "seconds_to_recognise", "area_seen")
BY_EPISODE = {
    "accuracy": "exact",
    "hit_rate": "hit",
    "set_size": "set_size",
    "duration_s": "duration_s",
    "area_revealed": "area_revealed",
}
TABLES = (
    "overall",
    "by_class",
    "by_episode",
    "confusion",
    "confusion_and_duration",
    "likeness",
    "agreement",
    "responses",
    "left_out",
    "without_filter",
)
# Each step lets in the trials with these exclusions as well as those of the steps before it.
FILTER_STEPS = {
    "usable": [],
    "and a wrong last choice": ["wrong_last_choice"],
    "and unfinished": ["timed_out", "interrupted", "abandoned"],
    "and excluded sessions": ["session_excluded"],
}


class Measures:
    """Each table is worked out on first use, with `value` and its 95% interval from `low` to `high`."""

    def __init__(self, data: Dataset, *, usable_only: bool = True, seed: int = SEED) -> None:
        self.data = data
        self.usable_only = usable_only
        self.sample = Sample(data, seed, usable_only=usable_only)
        self._classes = list(self.sample.set.classes)
        self._episodes = range(1, self.sample.rules.episodes + 1)

    @cached_property
    def counted(self) -> Dataset:
        return self.data.usable() if self.usable_only else self.data

    @property
    def trials(self) -> int:
        return len(self.sample.trials)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Efficiency and score, indexed by measure. `trials` counts those with a known value."""
        sample = self.sample
        tables = [
            tidy(sample.mean(name), measure=name).assign(trials=sample.trials[name].count())
            for name in (*EFFICIENCY, "score")
        ]
        return pd.concat(tables).set_index("measure")

    @cached_property
    def by_class(self) -> pd.DataFrame:
        sample, classes = self.sample, self._classes
        tables = [
            tidy(
                sample.bootstrap.means(sample.cluster, sample.trials[name], sample.label, len(classes)),
                label=classes,
                measure=name,
            ).assign(trials=np.bincount(sample.label[sample.trials[name].notna()], minlength=len(classes)))
            for name in (*EFFICIENCY, "score")
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def by_episode(self) -> pd.DataFrame:
        """Accuracy, set size, duration and area by episode, for each class and for all together."""
        tables = []
        for name, column in BY_EPISODE.items():
            estimate = self.sample.bootstrap.of_totals(lambda means: means, [self._totals(column)])
            tables.append(
                tidy(estimate, label=[*self._classes, ALL_CLASSES], episode=self._episodes, measure=name)
            )
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """By true class and episode, the share of choices that include each class."""
        sample, classes = self.sample, self._classes
        choices = self.data.episodes["classes"].cat
        member = np.zeros((len(choices.categories) + 1, len(classes)), dtype=np.bool_)  # last: no choice
        for code, text in enumerate(choices.categories):
            member[code] = np.isin(classes, text.split(CLASS_SEPARATOR))

        def picked(each: Stretch) -> tuple[Indices, Indices]:
            index, chosen = np.nonzero(member[each.column("classes")[each.answers.rows]])
            cluster, slot = self._places(each)
            return slot[index] * len(classes) + chosen, cluster[index]

        made = self._totals("set_size").counts[:, : -len(self._episodes)]
        picks = sparse_counts(map(picked, sample.stretches()), (made.shape[1] * len(classes), len(made)))
        # One true class and episode at a time keeps the resamples small, however many classes there are.
        by_cluster, rows = np.ascontiguousarray(sample.bootstrap.weights.T, np.float32), []
        drawn_made = made.T @ by_cluster
        drawn_made[np.count_nonzero(made, axis=0) < 2] = 0
        for slot, total in enumerate(made.sum(axis=0, dtype=np.float64)):
            block = picks[slot * len(classes) : (slot + 1) * len(classes)]
            drawn = ratio(block @ by_cluster, drawn_made[slot]).T
            rows.append(middle_95(ratio(block.sum(axis=1), total), drawn))
        estimate = Estimate(*np.transpose(rows, (1, 0, 2)))
        return tidy(estimate, label=classes, episode=self._episodes, chosen=classes)

    @cached_property
    def confusion_and_duration(self) -> pd.DataFrame:
        """Across episodes, the correlation of the mean set size with the mean time to the next click.

        It is also given from episode 2, because the first episode is slow for reasons of its own.
        """
        totals = (self._totals(column, made_only=True) for column in ("set_size", "duration_s"))
        episodes, longest = len(self._episodes), self.sample.longest

        def link(means: Floats, first: int) -> Floats:
            size, time = np.moveaxis(means.reshape(*means.shape[:-1], 2, -1, 1, episodes), -4, 0)
            if longest - first < 3:  # two points always lie on a line
                return np.full(size.shape[:-2], np.nan)
            return maps.correlation(size[..., first - 1 : longest - 1], time[..., first:longest])

        estimate = self.sample.bootstrap.of_totals(
            lambda means: np.stack([link(means, 1), link(means, 2)], axis=-1), totals
        )
        return tidy(estimate, label=[*self._classes, ALL_CLASSES], from_episode=[1, 2])

    def click_maps(self, phase: Phase = "all", *, from_episode: int = 1) -> Counts:
        """Click counts by class × episode × row × col. A fixed first glimpse is no click, and is left out."""
        sample, info = self.sample, self.sample.set
        shape = (len(info.classes), len(self._episodes), info.rows, info.cols)
        counts = np.zeros(shape, dtype=np.int64)
        for each in sample.stretches():
            trial, episode, row, col = each.clicks(phase, max(from_episode, sample.first_free_episode))
            np.add.at(counts, (sample.label[trial], episode - 1, row, col), 1)
        return counts

    @cached_property
    def likeness(self) -> pd.DataFrame:
        """The correlation of each class's click map with its mean image. Empty without the class means."""
        means = self.sample.set.class_means
        if means is None:
            return pd.DataFrame(columns=["phase", "label", *Estimate._fields])
        return self._by_phase([comparison.likeness(clicks, means) for clicks in self._class_maps])

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Split-half correlation of each class's click map."""
        return self._by_phase([comparison.agreement(clicks) for clicks in self._class_maps])

    @cached_property
    def responses(self) -> pd.DataFrame:
        """Trials and usable trials for each stimulus, including those that nobody has seen."""
        return self.data.stimuli()

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """How many trials are not usable, by the reason."""
        counts = self.data.trials["exclusion"].value_counts()
        return counts[counts > 0].rename("trials").reset_index()

    @cached_property
    def without_filter(self) -> pd.DataFrame:
        """Efficiency as the usable filter is relaxed step by step. Trials still running never count."""
        trials, tables = self.data.trials, []
        counted = trials["usable"]
        for step, exclusions in FILTER_STEPS.items():
            counted = counted | (trials["exclusion"].isin(exclusions) & (trials["status"] != "running"))
            sample = Resampled(trials[AVERAGED][counted], self.sample.seed)
            tables += [
                tidy(sample.mean(name), counted=step, measure=name).assign(trials=counted.sum())
                for name in EFFICIENCY
            ]
        return pd.concat(tables, ignore_index=True)

    def curve(self, name: str, label: str = ALL_CLASSES) -> pd.DataFrame:
        """One measure of `by_episode`, indexed by episode."""
        table = self.by_episode
        return table[(table["measure"] == name) & (table["label"] == label)].set_index("episode")

    def _places(self, stretch: Stretch) -> tuple[Indices, Indices]:
        """For each answer, its cluster and its place in class × episode."""
        sample, (rows, episode, _) = self.sample, stretch.answers
        trial = stretch.position[rows]
        return sample.cluster[trial], sample.label[trial] * len(self._episodes) + episode - 1

    @cached_property
    def _class_maps(self) -> list[comparison.ClassMaps]:
        return [comparison.ClassMaps(self.sample, phase, self.sample.first_free_episode) for phase in PHASES]

    def _totals(self, column: str, *, made_only: bool = False) -> Totals:
        """By cluster × (class × episode), with all classes together as a last class."""
        shape = (self.sample.bootstrap.clusters, len(self._classes) + 1, len(self._episodes))
        totals = Totals(shape[0], shape[1] * shape[2])
        for stretch in self.sample.stretches():
            values = stretch.column(column)[stretch.answers.rows].astype(np.float64)
            if made_only or column == "duration_s":  # an episode that was spared took no time
                values[stretch.answers.made :] = np.nan
            cluster, slot = self._places(stretch)
            totals.add(cluster, values, slot)
        for total in (totals.sums.reshape(shape), totals.counts.reshape(shape)):
            total[:, -1] = total.sum(axis=1)
        return totals

    def _by_phase(self, estimates: list[Estimate]) -> pd.DataFrame:
        stacked = Estimate(*map(np.stack, zip(*estimates, strict=True)))
        return tidy(stacked, phase=PHASES, label=[*self._classes, ALL_CLASSES])


def measure(data: Dataset, *, usable_only: bool = True, seed: int = SEED) -> Measures:
    """The measures of a Dataset that has one part. For any other, measure each of its `parts()`."""
    return Measures(data, usable_only=usable_only, seed=seed)
