"""Trials in which an observer's glimpses are chosen for it, which tell where it looks from how it reads."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.task import Cell


class Control(NamedTuple):
    name: str  # with which its measures begin
    doing: str
    items: Sequence[Item]
    glimpses: Sequence[Sequence[Cell]]  # for each item, one for each episode


def controls_for(items: Sequence[Item], people: Dataset | None, training: Training) -> list[Control]:
    """Every observer gets the same glimpses, in one trial for each stimulus."""
    if not training.rules.has_right_answer:
        return []
    at_random = [_random_glimpses(item, training) for item in items]
    controls = [Control("random_glimpses", "reading random glimpses", items, at_random)]
    paths = _peoples_glimpses(people, training.rules.episodes) if people else {}
    if seen := [item for item in items if item.name in paths]:
        theirs = [paths[item.name] for item in seen]
        controls.append(Control("people_glimpses", "reading people's glimpses", seen, theirs))
    return controls


def _random_glimpses(item: Item, training: Training) -> list[Cell]:
    """Any cell is as likely as any other. The rules still put a fixed first glimpse in its place."""
    board, rng = training.board, np.random.default_rng(zlib.crc32(item.name.encode()))
    size = (item.height_px, item.width_px) if board.is_picture else (board.rows, board.cols)
    return [Cell(*each) for each in rng.integers(size, size=(training.rules.episodes, 2)).tolist()]


def _peoples_glimpses(people: Dataset, episodes: int) -> dict[str, list[Cell]]:
    """By stimulus, those of one trial drawn at random. Where that ended early, its last glimpse repeats."""
    trials = people.trials
    drawn = trials[trials["clicks"] > 0].sample(frac=1, random_state=0).drop_duplicates("stimulus")
    chosen = people.select(trials["trial"].isin(drawn["trial"]))
    return {
        name: [*clicks, *clicks[-1:] * episodes][:episodes]
        for name, (clicks, *_) in zip(chosen.trials["stimulus"], chosen.progress(), strict=True)
    }
