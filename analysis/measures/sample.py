"""The trials of one part of a source as index arrays, with their resamples."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.measures.bootstrap import SEED, Bootstrap, Estimate, Indices
from attention_mnist.core.errors import UserError

Phase = Literal["all", "before", "after"]
PHASES: tuple[Phase, ...] = ("all", "before", "after")
ALL_CLASSES = "(all)"
MAP_RESAMPLES = 200


def resampling_unit(trials: pd.DataFrame) -> str:
    """Participants, if the source has more than one; otherwise stimuli."""
    return "participant" if trials["participant"].nunique() > 1 else "stimulus"


class Resampled:
    """Trials with their resamples, which depend on nothing else: the same trials give the same interval."""

    def __init__(self, trials: pd.DataFrame, seed: int = SEED) -> None:
        self.trials, self.seed = trials, seed
        self.unit = resampling_unit(trials)
        self.cluster: Indices = pd.factorize(trials[self.unit], use_na_sentinel=False)[0]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(int(self.cluster.max(initial=-1)) + 1, np.random.default_rng(self.seed))

    def mean(self, column: str) -> Estimate:
        return self.bootstrap.means(self.cluster, self.trials[column])


class Answers(NamedTuple):
    rows: Indices  # of the episodes table
    episode: Indices  # that each stands for
    made: int  # so many come first that were really made


class Sample(Resampled):
    def __init__(self, data: Dataset, seed: int = SEED) -> None:
        if not data.has_cell_measures:
            what = "is on full-size pictures" if data.set.is_picture else "asks for no classes"
            raise UserError(f"{data.name} {what}, so it has no measures by class and cell. Use `analyze`.")
        super().__init__(data.trials, seed)
        self.set, self.rules, self.episodes = data.set, data.rules, data.episodes
        self.position = data.trial_positions()
        self.longest = int(np.max(self.trials["episodes_done"].to_numpy(), initial=0))  # in episodes
        # Each of these has one entry per trial.
        self.label: Indices = (
            pd.Index(self.set.classes).get_indexer(pd.Index(self.trials["label"])).astype(np.int64)
        )
        self.person: Indices = self.cluster if self.unit == "participant" else np.arange(len(self.trials))

    @cached_property
    def splits(self) -> np.ndarray:
        """Random splits of the people into halves, as split × person."""
        alternating = np.arange(self.person.max(initial=-1) + 1) % 2 == 0
        return np.random.default_rng([self.seed, 1]).permuted(
            np.tile(alternating, (MAP_RESAMPLES, 1)), axis=1
        )

    @property
    def first_free_episode(self) -> int:
        return 2 if self.rules.first_glimpse == "fixed" else 1

    def of_episodes(self, column: str) -> np.ndarray:
        return self.episodes[column].to_numpy()

    @cached_property
    def answers(self) -> Answers:
        """Every choice, and a complete trial's last choice again for each episode that it was spared."""
        made = np.flatnonzero(self.of_episodes("set_size"))
        done = self.trials["episodes_done"].to_numpy()
        spared = np.where((self.trials["status"] == "complete") & (done > 0), self.rules.episodes - done, 0)
        trial = np.repeat(np.arange(len(done)), spared)
        further = np.arange(len(trial)) - (spared.cumsum() - spared)[trial] + 1
        return Answers(
            np.concatenate([made, self.trials["clicks"].to_numpy().cumsum()[trial] - 1]),
            np.concatenate([self.of_episodes("episode")[made], done[trial] + further]),
            len(made),
        )

    def in_phase(self, phase: Phase, from_episode: int) -> np.ndarray:
        """Which episodes count: all, those up to and including the recognising one, or those after it."""
        after = self.of_episodes("after_recognition")
        chosen = {"all": np.ones_like(after), "before": ~after, "after": after}[phase]
        return np.asarray(chosen & (self.of_episodes("episode") >= from_episode))

    def clicks_by_person(self, phase: Phase, from_episode: int) -> sparse.csr_array:
        """Click counts, with a column for each person and a row for each class × row × col."""
        kept, info = self.in_phase(phase, from_episode), self.set
        position = self.position[kept]
        cell = (self.label[position] * info.rows + self.of_episodes("row")[kept]) * info.cols
        return sparse.csr_array(
            (np.ones(len(cell), np.float32), (cell + self.of_episodes("col")[kept], self.person[position])),
            shape=(len(info.classes) * info.rows * info.cols, int(self.person.max(initial=-1)) + 1),
        )


def tidy(estimate: Estimate, **axes: str | Sequence[object]) -> pd.DataFrame:
    """A row for each combination of the axes' values, in the order of the estimate's entries."""
    values = [[each] if isinstance(each, str) else each for each in axes.values()]
    table: pd.DataFrame = pd.MultiIndex.from_product(values, names=list(axes)).to_frame(index=False)
    return table.assign(**{name: np.ravel(part) for name, part in estimate._asdict().items()})
