"""Exports that version 0.1.0 wrote still open, and its study still exports as it did."""

import json

import numpy as np
import pyarrow.parquet
import pytest
from PIL import Image

from support.stored import assert_keeps, command, csv_rows

UNCHANGED = ["live-csv", "live-parquet", "live-attentionmnist", "pilot-csv", "simulated-csv"]


def content(path):
    match path.suffix:
        case ".csv":
            return csv_rows(path)
        case ".parquet":
            table = pyarrow.parquet.read_table(path)
            return {"types": {field.name: field.type for field in table.schema}, "rows": table.to_pylist()}
        case ".json":
            return json.loads(path.read_bytes())
        case ".npz":
            with np.load(path) as arrays:
                return {name: array.tobytes() for name, array in arrays.items()}
    with Image.open(path) as image:
        return image.size, image.tobytes()


@pytest.mark.parametrize("name", UNCHANGED)
def test_an_old_export_gives_the_same_figures(old, recorded, name):
    assert_keeps(command("analyze", old / "exports" / name, "--json"), recorded["analyze_export"][name])


def without_the_unconfirmed(files):
    """The one change that is meant: trials of a person whom MTurk has not confirmed are no longer usable."""
    stimuli = {row["stimulus"]: row for row in files["stimuli.csv"]}
    trials = {row["trial"]: row for row in files["trials.csv"] if row["provisional"] == "1"}
    assert len(trials) == 2
    for trial in trials.values():
        trial.update(usable="0", exclusion="session_provisional")
        stimulus = stimuli[trial["stimulus"]]
        stimulus["usable_trials"] = str(int(stimulus["usable_trials"]) - 1)
    for episode in files["episodes.csv"]:
        if episode["trial"] in trials:
            episode["usable"] = "0"
    return files


@pytest.mark.parametrize("name", [*UNCHANGED, "rehearsal-csv"])
def test_the_old_study_exports_the_same_values(study, old, tmp_path, name):
    (kind, format), before = name.split("-"), old / "exports" / name
    free_text = ["--free-text"] * (kind != "live")
    command("export", study, "--kind", kind, "--format", format, "--out", tmp_path / name, *free_text)
    about_the_data = {"DATASHEET.md", "checksums.sha256", "data_dictionary.csv", "manifest.json"}
    paths = [path.relative_to(before) for path in before.rglob("*.*") if path.name not in about_the_data]
    assert len(paths) > 6
    was, now = ({str(path): content(folder / path) for path in paths} for folder in (before, tmp_path / name))
    assert_keeps(now, was if name in UNCHANGED else without_the_unconfirmed(was))
