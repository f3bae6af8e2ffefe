"""The tables of an export, with the dictionary that explains their columns."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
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
from attention_mnist.analysis.exports.tables import write_table
from attention_mnist.analysis.factors import session_columns, with_factors

SCANPATHS_FILE = "scanpaths.csv"  # in every format, since eye-tracking tools read no other
TYPED_FOLDER = "parquet"


class Table(NamedTuple):
    name: str
    file: str
    rows: pd.DataFrame
    columns: Sequence[Column]

    @classmethod
    def of(cls, file: str, rows: pd.DataFrame, allowed: Sequence[Column]) -> "Table":
        columns = [column for column in allowed if column.name in rows]
        typed = conform(rows, columns)  # so that a column without values has its type too
        plain = [each.name for each in columns if each.type == "text" and rows[each.name].dtype != "category"]
        typed = typed.assign(**{name: rows[name].astype(typed[name].cat.categories.dtype) for name in plain})
        return cls(Path(file).stem, file, typed, columns)

    @property
    def typed_file(self) -> str:
        """What other libraries are pointed to. They guess a CSV column's type, and read 007 as 7.0."""
        return self.file if self.file.endswith(".parquet") else f"{TYPED_FOLDER}/{self.name}.parquet"

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([self.file, self.typed_file]))


def write_tables(data: Dataset, folder: Path, suffix: str) -> list[Table]:
    """Also writes the images that the tables name."""
    stimuli = data.stimuli()
    stimuli["image"] = save_stimuli(data, stimuli, folder)
    if data.task_tables:  # it counts only the click task's trials
        stimuli = stimuli.drop(columns=["trials", "usable_trials"])
    tables: dict[str, tuple[pd.DataFrame, Sequence[Column]]] = {
        "trials": (data.trials, with_factors(TRIALS, data.factors)),
        "episodes": (data.episodes, with_factors(EPISODES, data.factors)),
        "sessions": (
            data.sessions,
            session_columns(list(data.sessions.columns), data.factors, data.parameters),
        ),
        "stimuli": (stimuli, STIMULI),
        **{name: (table, TASK_TABLES[name]) for name, table in data.task_tables.items()},
    }
    if data.questions:
        tables["questions"] = (pd.DataFrame(data.questions, columns=Asked._fields), QUESTIONS)
    files = {f"{name}.{suffix}": table for name, table in tables.items()}
    files[SCANPATHS_FILE] = (data.scanpaths(), SCANPATHS)
    if data.has_picture_maps:
        files["maps.csv"] = (save_maps(data, folder), MAPS)
    written = [Table.of(file, *contents) for file, contents in files.items()]
    _write_all(written, folder)
    return written


def _write_all(tables: Sequence[Table], folder: Path) -> None:
    dictionary = [
        (table.name, each.name, each.type.replace("key", "integer"), each.meaning)
        for table in tables
        for each in table.columns
    ]
    files = {folder / file: table.rows for table in tables for file in table.files}
    files[folder / "data_dictionary.csv"] = pd.DataFrame(
        dictionary, columns=["table", "column", "type", "meaning"]
    )
    (folder / TYPED_FOLDER).mkdir()
    with ThreadPoolExecutor(2) as pool:  # the others are written while the episodes are
        list(pool.map(write_table, files.values(), files))
