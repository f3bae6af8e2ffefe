"""Trials that were played in memory, by a model or a simulation."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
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
    durations_s: Iterable[Sequence[float]] | None = None,
) -> Dataset:
    """A Dataset with one trial for each item and the steps taken on it.

    It has times only with `durations_s`: by trial and click, the seconds since the click before, or NaN.
    """
    trials, episodes, cell_px = [], [], stimulus_set.board.cell_px
    for trial, (item, progress) in enumerate(played, start=1):
        step = progress.next_step(rules)
        # A model has no clock, and neither describes nor rates.
        has_looked = (
            kind == "model"
            and step != "choose"
            and (progress.stopped or len(progress.clicks) == rules.episodes)
        )
        status = "complete" if step == "end" or has_looked else "abandoned"
        sure = progress.stopped and rules.ending == "when_sure"
        size = (item.width_px * cell_px, item.height_px * cell_px)
        trials.append((trial, item.name, item.label, status, sure, progress.confidence, *size))
        choices = map(CLASS_SEPARATOR.join, progress.choices)
        for episode, (cell, classes) in enumerate(zip_longest(progress.clicks, choices), start=1):
            episodes.append((trial, episode, cell.row, cell.col, classes))
    return Dataset.build(
        name,
        kind,
        trials=pd.DataFrame(
            trials,
            columns=["trial", "stimulus", "label", "status", "sure", "confidence", "width_px", "height_px"],
        ).assign(set=stimulus_set.name, set_version=version_of(stimulus_set), protocol=1),
        episodes=pd.DataFrame(episodes, columns=["trial", "episode", "row", "col", "classes"]).assign(
            duration_s=list(chain(*durations_s)) if durations_s else None
        ),
        sets={stimulus_set.name: SetInfo.of(stimulus_set)},
        numbered_rules={1: rules},
        credits=[stimulus_set.provenance.credit],
    )
