"""The trials of one part of a source as index arrays, with their resamples."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.measures.bootstrap import SEED, Bootstrap, Estimate, Indices
from attention_mnist.analysis.slices import trials_per_slice
from attention_mnist.core.errors import UserError

Phase = Literal["all", "before", "after"]
PHASES: tuple[Phase, ...] = ("all", "before", "after")
ALL_CLASSES = "(all)"
MAP_RESAMPLES = 200
# All that means and their resamples need of a trial. A selection of trials copies no more than these.
AVERAGED = ["participant", "stimulus", "samples_to_recognise", "seconds_to_recognise", "area_seen"]
# By the number of clusters and the seed, which settle them. With many people they are large and slow.
_IN_USE: WeakValueDictionary[tuple[int, int], Bootstrap] = WeakValueDictionary()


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
        key = (int(self.cluster.max(initial=-1)) + 1, self.seed)
        return _IN_USE.get(key) or _IN_USE.setdefault(
            key, Bootstrap(key[0], np.random.default_rng(self.seed))
        )

    def mean(self, column: str) -> Estimate:
        return self.bootstrap.means(self.cluster, self.trials[column])


class Answers(NamedTuple):
    rows: Indices  # among the episodes of a Stretch
    episode: Indices  # that each stands for
    made: int  # so many come first that were really made


class Stretch:
    """The episodes of some consecutive trials of a Sample. Measures add up over these, to save memory."""

    def __init__(self, sample: "Sample", trials: slice) -> None:
        self._sample, self._trials = sample, trials
        self._clicks = sample.trials["clicks"].to_numpy()[trials]
        own = np.repeat(np.arange(len(self._clicks)), self._clicks)
        self.position: Indices = own + trials.start  # of each episode's trial in the sample
        skipped = sample.last_row[trials] - self._clicks.cumsum()
        self._rows = np.arange(len(own)) + skipped[own]

    def column(self, name: str) -> np.ndarray:
        """Of a text, its categories' codes."""
        column = self._sample.data.episodes[name]
        values: np.ndarray = np.asarray(getattr(column.array, "codes", column))[self._rows]
        return values.astype(np.int64, copy=False) if values.dtype.kind == "i" else values

    @cached_property
    def answers(self) -> Answers:
        """Every choice, and a complete trial's last choice again for each episode that it was spared."""
        made, trials = np.flatnonzero(self.column("set_size")), self._sample.trials.iloc[self._trials]
        done = trials["episodes_done"].to_numpy()
        spared = np.where(
            (trials["status"] == "complete") & (done > 0), self._sample.rules.episodes - done, 0
        )
        trial = np.repeat(np.arange(len(done)), spared)
        further = np.arange(len(trial)) - (spared.cumsum() - spared)[trial] + 1
        return Answers(
            np.concatenate([made, self._clicks.cumsum()[trial] - 1]),
            np.concatenate([self.column("episode")[made], done[trial] + further]),
            len(made),
        )

    def clicks(self, phase: Phase, from_episode: int) -> list[Indices]:
        """The trial's position, episode, row and col: of all, those up to recognition, or those after it."""
        after = self.column("after_recognition")
        chosen = {"all": np.ones_like(after), "before": ~after, "after": after}[phase]
        kept = chosen & (self.column("episode") >= from_episode)
        return [each[kept] for each in (self.position, *map(self.column, ("episode", "row", "col")))]


class Sample(Resampled):
    def __init__(self, data: Dataset, seed: int = SEED, *, usable_only: bool = False) -> None:
        if not data.has_cell_measures:
            what = "is on full-size pictures" if data.set.is_picture else "asks for no classes"
            raise UserError(f"{data.name} {what}, so it has no measures by class and cell. Use `analyze`.")
        kept = data.trials["usable"].to_numpy() | (not usable_only)
        super().__init__(
            data.trials[[*AVERAGED, "label", "status", "score", "clicks", "episodes_done"]][kept], seed
        )
        self.data, self.set, self.rules = data, data.set, data.rules
        self.longest = int(np.max(self.trials["episodes_done"].to_numpy(), initial=0))  # in episodes
        # Each of these has one entry per trial.
        self.last_row: Indices = data.trials["clicks"].to_numpy().cumsum()[kept]  # of its episodes, from 1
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

    def stretches(self) -> Iterator[Stretch]:
        size = trials_per_slice(len(self.data.trials), len(self.data.episodes))
        return (Stretch(self, slice(at, at + size)) for at in range(0, max(len(self.trials), 1), size))

    def clicks_by_person(self, phase: Phase, from_episode: int) -> sparse.csr_array:
        """Click counts, with a column for each person and a row for each class × row × col."""
        info = self.set
        places = (
            ((self.label[trial] * info.rows + row) * info.cols + col, self.person[trial])
            for trial, _, row, col in (each.clicks(phase, from_episode) for each in self.stretches())
        )
        shape = (len(info.classes) * info.rows * info.cols, int(self.person.max(initial=-1)) + 1)
        return sparse_counts(places, shape)


def sparse_counts(places: Iterable[tuple[Indices, Indices]], shape: tuple[int, int]) -> sparse.csr_array:
    """How often each pair of a row and a column occurs."""
    rows, columns = np.concatenate([np.array(each, dtype=np.int32) for each in places], axis=1)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def tidy(estimate: Estimate, **axes: str | Sequence[object]) -> pd.DataFrame:
    """A row for each combination of the axes' values, in the order of the estimate's entries."""
    values = [[each] if isinstance(each, str) else each for each in axes.values()]
    table: pd.DataFrame = pd.MultiIndex.from_product(values, names=list(axes)).to_frame(index=False)
    return table.assign(**{name: np.ravel(part) for name, part in estimate._asdict().items()})
