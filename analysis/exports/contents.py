"""The tables of an export, with the dictionary that explains their columns."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
)
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exams.columns import TASK_TABLES
from attention_mnist.analysis.exports.images import save_maps, save_stimuli
from attention_mnist.analysis.exports.tables import write_table
from attention_mnist.analysis.factors import session_columns, with_factors

SCANPATHS_FILE = "scanpaths.csv"  # in every format, since eye-tracking tools read no other

Tables = Mapping[str, tuple[pd.DataFrame, Sequence[Column]]]  # by file


def write_tables(data: Dataset, folder: Path, suffix: str) -> dict[str, int]:
    """Also writes the images that the tables name. Returns the number of rows in each file."""
    stimuli = data.stimuli()
    stimuli["image"] = save_stimuli(data, stimuli, folder)
    if data.task_tables:  # it counts only the click task's trials
        stimuli = stimuli.drop(columns=["trials", "usable_trials"])
    tables: dict[str, tuple[pd.DataFrame, Sequence[Column]]] = {
        "trials": (data.trials, with_factors(TRIALS, data.factors)),
        "episodes": (data.episodes, with_factors(EPISODES, data.factors)),
        "sessions": (data.sessions, session_columns(list(data.sessions.columns), data.factors)),
        "stimuli": (stimuli, STIMULI),
        **{name: (table, TASK_TABLES[name]) for name, table in data.task_tables.items()},
    }
    if data.questions:
        tables["questions"] = (pd.DataFrame(data.questions, columns=Asked._fields), QUESTIONS)
    files = {f"{name}.{suffix}": table for name, table in tables.items()}
    files[SCANPATHS_FILE] = (data.scanpaths(), SCANPATHS)
    if data.has_picture_maps:
        files["maps.csv"] = (save_maps(data, folder), MAPS)
    return _write_all(files, folder)


def _write_all(tables: Tables, folder: Path) -> dict[str, int]:
    dictionary, selected = [], {}
    for file, (table, allowed) in tables.items():
        columns = [column for column in allowed if column.name in table]
        selected[folder / file] = table[[column.name for column in columns]]
        dictionary += [
            (Path(file).stem, each.name, each.type.replace("key", "integer"), each.meaning)
            for each in columns
        ]
    selected[folder / "data_dictionary.csv"] = pd.DataFrame(
        dictionary, columns=["table", "column", "type", "meaning"]
    )
    with ThreadPoolExecutor(2) as pool:  # the others are written while the episodes are
        list(pool.map(write_table, selected.values(), selected))
    return {file: len(table) for file, (table, _) in tables.items()}
