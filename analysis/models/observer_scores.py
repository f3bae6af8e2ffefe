"""An observer's trials in figures, each with what it may fairly be held against."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.measures.bootstrap import Estimate, mean_interval
from attention_mnist.analysis.measures.comparison import MapComparison
from attention_mnist.analysis.measures.maps import METRICS
from attention_mnist.analysis.measures.sample import Phase, Resampled, Sample

OBSERVER_MEASURES = ["samples_to_recognise", "area_seen", "score", "correct"]
MAP_PHASES: dict[str, Phase] = {"": "all", "before_": "before"}  # by the beginning of their measures' names
BOUNDS = list(Estimate._fields)


def observer_figures(played: Dataset, people: Dataset | None) -> Iterator[pd.DataFrame]:
    yield _of_own_trials(played)
    if people:
        yield _of_own_trials(people).add_prefix("source_", axis=0)
        yield _matched(played, people)
    if people and people.has_cell_measures:
        yield from _map_figures(Sample(people), Sample(played, seed=1))


def trial_means(data: Dataset) -> pd.DataFrame:
    """Failures count, whether they are a model's or people's."""
    return _means(data.trials, _measures_of(data))


def _measures_of(data: Dataset) -> list[str]:
    return OBSERVER_MEASURES if data.rules.has_right_answer else ["area_seen"]


def _means(trials: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    sample = Resampled(trials)
    return pd.DataFrame([np.ravel(sample.mean(name)) for name in names], names, BOUNDS)


def _of_own_trials(data: Dataset) -> pd.DataFrame:
    if not data.rules.has_right_answer:
        return trial_means(data)
    trials, episodes = data.trials, data.episodes
    right_at_once = episodes["trial"][(episodes["episode"] == 1) & episodes["exact"]]
    trials = trials.assign(first_glimpse_accuracy=trials["trial"].isin(right_at_once))
    figures, sample = _means(trials, [*OBSERVER_MEASURES, "first_glimpse_accuracy"]), Resampled(trials)
    clicks = trials["clicks"].to_numpy()
    late = np.maximum(clicks - trials["samples_to_recognise"].to_numpy(float), 0)
    free = np.maximum(clicks - (data.rules.first_glimpse == "fixed"), 0)
    figures.loc["clicks_after_recognition"] = np.ravel(sample.bootstrap.ratio(sample.cluster, late, free))
    return figures


def _matched(played: Dataset, people: Dataset) -> pd.DataFrame:
    """The observer's means with each stimulus counted as often as people did it."""
    names, stimuli = _measures_of(played), people.trials["stimulus"].astype(str)
    by_stimulus = played.trials[names].astype(float).groupby(played.trials["stimulus"].astype(str)).mean()
    means = [mean_interval(stimuli.map(by_stimulus[name]), stimuli) for name in names]
    return pd.DataFrame(means, names, BOUNDS).add_prefix("matched_", axis=0)


def _map_figures(people: Sample, played: Sample) -> Iterator[pd.DataFrame]:
    for when, phase in MAP_PHASES.items():
        compared = MapComparison(people, played, phase)
        estimates = {
            "": compared.of_other(),
            "class_blind_": compared.class_blind(),
            "equal_class_blind_": compared.class_blind(equal_counts=True),
        }
        for whose, estimate in estimates.items():
            names = [f"{when}{whose}map_{metric}" for metric in METRICS]
            yield pd.DataFrame(np.array(estimate)[:, -1].T, names, BOUNDS)
