"""Trials that were played in memory, by a model or a simulation."""

from collections.abc import Iterable
from typing import Literal

import pandas as pd

from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.sets import SetInfo, version_of
from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
from attention_mnist.core.task import Progress, Rules


def from_progress(
    name: str,
    stimulus_set: StimulusSet,
    rules: Rules,
    played: Iterable[tuple[Item, Progress]],
    *,
    kind: Literal["model", "simulated"] = "model",
) -> Dataset:
    """A Dataset with one trial for each item and the steps taken on it. It has no times."""
    trials, episodes = [], []
    for trial, (item, progress) in enumerate(played, start=1):
        status = "complete" if progress.next_step(rules) == "end" else "abandoned"
        trials.append((trial, item.name, item.label, status))
        choices = [*map(CLASS_SEPARATOR.join, progress.choices), None]
        for episode, (cell, classes) in enumerate(zip(progress.clicks, choices, strict=False), start=1):
            episodes.append((trial, episode, cell.row, cell.col, classes))
    return Dataset.build(
        name,
        kind,
        trials=pd.DataFrame(trials, columns=["trial", "stimulus", "label", "status"]).assign(
            set=stimulus_set.name, set_version=version_of(stimulus_set), protocol=1
        ),
        episodes=pd.DataFrame(episodes, columns=["trial", "episode", "row", "col", "classes"]),
        sets={stimulus_set.name: SetInfo.of(stimulus_set)},
        numbered_rules={1: rules},
        credits=[stimulus_set.provenance.credit],
    )
