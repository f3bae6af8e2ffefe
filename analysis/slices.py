"""A source in slices, so that a large one never has to be in memory whole.

A slice is a Dataset with a run of consecutive trials and their episodes. All the rest is the whole source's,
sessions included. A source has at least one slice, and only its last is sure to have every note.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from attention_mnist.analysis.columns import EPISODES, TRIALS, Column, conform
from attention_mnist.analysis.dataset import Dataset, sorted_by
from attention_mnist.analysis.factors import conditions_of, with_factors

SLICE_EPISODES = 100_000
# All that measures, maps and the report read of an episode.
_MEASURED = {"trial", "episode", "row", "col", "classes", "duration_s", "fixed", "set_size", "hit", "exact"}
_MEASURED |= {"after_recognition", "area_revealed", "participant", "pointer", "time_s"}

Say = Callable[[str], object]  # hears how far the work has come
Tables = tuple[pd.DataFrame, pd.DataFrame]  # trials and their episodes


def trials_per_slice(trials: int, episodes: int) -> int:
    return max(1, SLICE_EPISODES * trials // max(episodes, 5 * trials, 1))  # a trial is a row as well


def cut(trials: pd.DataFrame, episodes: pd.DataFrame) -> Iterator[Tables]:
    """By the trials' numbers, so that a repeated trial and a stray episode are there for the checks."""
    trials, episodes = sorted_by(trials, "trial"), sorted_by(episodes, "trial", "episode")
    size = trials_per_slice(len(trials), len(episodes))
    firsts = np.unique(trials["trial"].to_numpy()[size::size])

    def pieces(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
        ends = pairwise([0, *table["trial"].searchsorted(firsts), len(table)])
        return (table.iloc[start:stop].reset_index(drop=True) for start, stop in ends)

    return zip(pieces(trials), pieces(episodes), strict=True)


def slices_of(data: Dataset) -> Iterator[Dataset]:
    return (replace(data, trials=own, episodes=steps) for own, steps in cut(data.trials, data.episodes))


def filled(
    empty: Dataset, recorded: Iterable[Tables], trials: int, say: Say, *, timed: bool
) -> Iterator[Dataset]:
    """The slices of a source that has so many trials."""
    done = 0
    for tables in recorded:
        say(f"{done:,} of {trials:,} trials")
        piece = empty.with_trials(*tables, timed=timed)
        empty, done = replace(empty, notes=piece.notes), done + len(piece.trials)
        yield piece
    say(f"{done:,} trials")


def is_measured(column: str) -> bool:
    return column in _MEASURED


def narrowed(table: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """Those of these columns that it has, with integers as small as they can be. Widen them to calculate."""
    kept = {name: table[name] for name in table.columns if name in names}
    small = {
        name: pd.to_numeric(each, downcast="integer") for name, each in kept.items() if each.dtype == "int64"
    }
    return pd.DataFrame(kept | small, copy=False)


def measured_only(piece: Dataset) -> Dataset:
    has_answers = all(rules.has_right_answer for rules in piece.numbered_rules.values())
    only_cells = has_answers and not any(info.is_picture for info in piece.sets.values())
    names = _MEASURED - {"time_s"} if only_cells else _MEASURED  # which only the replays beside maps show
    return replace(piece, episodes=narrowed(piece.episodes, names))


def joined(slices: Iterable[Dataset]) -> Dataset:
    """The whole source, with the columns that its slices have."""
    trials, episodes = Stack(), Stack()
    for last in slices:
        trials.add(last.trials)
        episodes.add(last.episodes)
    if len(trials) == 1:
        return last
    whole = _retyped(trials.table(), with_factors(TRIALS, last.factors))
    whole["condition"] = conditions = conditions_of(whole, last.factors)
    steps = _retyped(episodes.table(), with_factors(EPISODES, last.factors))
    if "condition" in steps:
        steps["condition"] = steps["condition"].cat.set_categories(conditions.cat.categories)
    return replace(last, trials=whole, episodes=steps)


class Stack:
    """Tables with the same columns, one under another."""

    def __init__(self) -> None:
        self._tables: list[pa.Table] = []

    def __len__(self) -> int:
        return len(self._tables)

    def add(self, table: pd.DataFrame) -> None:
        # Copied into Arrow's memory, which unlike numpy's many small arrays can go back to the system.
        self._tables.append(as_arrow(table).take(np.arange(len(table))))

    def table(self) -> pd.DataFrame:
        """Empties the stack as it goes, so that no more than a column is held twice."""
        tables, self._tables, columns = self._tables, [], {}
        for name in tables[0].column_names:
            column = pa.concat_tables(
                [widened(each.select([name])) for each in tables], promote_options="permissive"
            )
            tables = [each.drop_columns(name) for each in tables]
            columns[name] = column.to_pandas(use_threads=False)[name]
            del column
            pa.default_memory_pool().release_unused()
        return pd.DataFrame(columns, copy=False)


def as_arrow(table: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(table, preserve_index=False, nthreads=1)


def widened(table: pa.Table) -> pa.Table:
    """With types that do not depend on how many different texts a column has."""
    for index, each in enumerate(table.schema):
        if pa.types.is_dictionary(each.type):
            wide = pa.dictionary(pa.int32(), each.type.value_type)
            table = table.set_column(index, each.name, table[index].cast(wide))
    return table


def _retyped(table: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """Sorts the categories again, and restores the types of columns that only some slices left gaps in."""
    lost = [each for each in columns if each.name in table and table[each.name].dtype.kind != "i"]
    return table.assign(**dict(conform(table, lost).items()))  # type: ignore[arg-type]
