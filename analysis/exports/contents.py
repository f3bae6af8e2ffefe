"""The tables of an export, with the dictionary that explains their columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from attention_mnist.analysis.columns import (
    EPISODES,
    MAPS,
    QUESTIONS,
    SCANPATHS,
    STIMULI,
    TRIALS,
    Asked,
    Column,
    conform,
)
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exams.columns import TASK_TABLES
from attention_mnist.analysis.exports.images import save_maps, save_stimuli
from attention_mnist.analysis.exports.tables import TableWriter
from attention_mnist.analysis.factors import session_columns, with_factors
from attention_mnist.analysis.slices import Say

SCANPATHS_FILE = "scanpaths.csv"  # in every format, since eye-tracking tools read no other
TYPED_FOLDER = "parquet"
_ALWAYS_CSV = ("scanpaths", "maps")


class Table(NamedTuple):
    name: str
    file: str
    rows: int
    columns: Sequence[Column]

    @property
    def typed_file(self) -> str:
        """What other libraries are pointed to. They guess a CSV column's type, and read 007 as 7.0."""
        return self.file if self.file.endswith(".parquet") else f"{TYPED_FOLDER}/{self.name}.parquet"

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([self.file, self.typed_file]))


class Tables(TableWriter):
    """Each table's file, and for CSV its typed copy."""

    def __init__(self, folder: Path, suffix: str) -> None:
        super().__init__()
        self._folder, self._suffix = folder, suffix
        self._tables: dict[str, Table] = {}
        (folder / TYPED_FOLDER).mkdir()

    def add_slice(self, piece: Dataset) -> None:
        trials = self._typed("trials", piece.trials, with_factors(TRIALS, piece.factors))
        if not all(rules.has_right_answer for rules in piece.numbered_rules.values()):
            # Another slice may have gaps in these, and a Parquet file has the types of its first.
            trials = trials.astype({"correct": "boolean", "samples_to_recognise": "Int64"})
        self._write("trials", trials)
        self._add("episodes", piece.episodes, with_factors(EPISODES, piece.factors))
        self._add("scanpaths", piece.scanpaths(), SCANPATHS)

    def finish(self, data: Dataset, say: Say) -> list[Table]:
        """Writes the other tables, and the images that they name."""
        self._add(
            "sessions",
            data.sessions,
            session_columns(list(data.sessions.columns), data.factors, data.parameters),
        )
        stimuli = data.stimuli()
        stimuli["image"] = save_stimuli(data, stimuli, self._folder)
        if data.task_tables:  # it counts only the click task's trials
            stimuli = stimuli.drop(columns=["trials", "usable_trials"])
        self._add("stimuli", stimuli, STIMULI)
        for name, rows in data.task_tables.items():
            self._add(name, rows, TASK_TABLES[name])
        if data.questions:
            self._add("questions", pd.DataFrame(data.questions, columns=Asked._fields), QUESTIONS)
        if data.has_picture_maps:
            self._add("maps", save_maps(data, self._folder, say), MAPS)
        tables = sorted(self._tables.values(), key=lambda table: table.name in _ALWAYS_CSV)
        dictionary = [
            (table.name, each.name, each.type.replace("key", "integer"), each.meaning)
            for table in tables
            for each in table.columns
        ]
        self.append(
            pd.DataFrame(dictionary, columns=["table", "column", "type", "meaning"]),
            self._folder / "data_dictionary.csv",
        )
        return [table._replace(rows=self.rows[self._folder / table.file]) for table in tables]

    def _add(self, name: str, rows: pd.DataFrame, allowed: Sequence[Column]) -> None:
        self._write(name, self._typed(name, rows, allowed))

    def _typed(self, name: str, rows: pd.DataFrame, allowed: Sequence[Column]) -> pd.DataFrame:
        columns = [column for column in allowed if column.name in rows]
        self._tables[name] = Table(
            name, f"{name}.{'csv' if name in _ALWAYS_CSV else self._suffix}", 0, columns
        )
        typed = conform(rows, columns)  # so that a column without values has its type too
        plain = [each.name for each in columns if each.type == "text" and rows[each.name].dtype != "category"]
        return typed.assign(**{name: rows[name].astype(typed[name].cat.categories.dtype) for name in plain})

    def _write(self, name: str, rows: pd.DataFrame) -> None:
        self.append(rows, *(self._folder / file for file in self._tables[name].files))
