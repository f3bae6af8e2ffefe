"""How a source is sliced changes nothing that comes of it."""

import json
import re

import pandas as pd
import pytest

from attention_mnist.analysis import analyze, export, load, measure, slices
from attention_mnist.analysis.exports import tables
from attention_mnist.analysis.measures import bootstrap
from attention_mnist.analysis.report.methods import methods_blocks
from attention_mnist.analysis.sources import study as study_source
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from support.analysis import random_set, read_rows, write_rows
from support.viewing import view_session

FACTOR = """
[[factor]]
name = "patch"
vary = "between"
levels = { wide = { patch_cells = 7 }, narrow = { patch_cells = 3 } }
"""


def make(folder, *, ends_with_viewing):
    """Later trials bring other rules, conditions, classes and gaps, and a pilot's lie between them."""
    task = {"episodes": 3, "ending": "when_sure"}
    settings = Settings.model_validate({"task": task, "session": {"trials": 2}})
    file = Study.create(folder, stimulus_set=random_set("-ab", per_class=1), settings=settings) / "study.toml"
    with Study.open(folder) as study:
        view_session(study, study.open_batch("live", 1), clicks=3)
        for _ in range(2):
            view_session(study, study.open_batch("pilot", 1))
    file.write_text(file.read_text() + FACTOR)
    with Study.open(folder) as study:
        batch = study.open_batch("live", 3)
        for clicks, right in ((2, True), (3, True), (1, False)):
            view_session(study, batch, clicks=clicks, right=right)
    if ends_with_viewing:
        file.write_text(
            file.read_text().replace("[task]", '[task]\nresponse = "description"').replace(FACTOR, "")
        )
        with Study.open(folder) as study:
            view_session(study, study.open_batch("live", 1))
    return folder


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return make(tmp_path_factory.mktemp("studies") / "experiment", ends_with_viewing=False)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return make(tmp_path_factory.mktemp("studies") / "mixed", ends_with_viewing=True)


@pytest.fixture
def slice_finely(monkeypatch):
    def switch():
        monkeypatch.setattr(slices, "SLICE_EPISODES", 15)  # three trials
        monkeypatch.setattr(study_source, "TRIALS_PER_QUERY", 2)
        monkeypatch.setattr(tables, "READ_BYTES", 1024)

    return switch


def settled(path):
    """Without the time, and what follows from the sizes of Parquet's row groups."""
    return re.sub(rb'"(exported_at|sha256|contentSize)": .*', b"", path.read_bytes())


@pytest.mark.parametrize(("source", "format"), [("mixed", "csv"), ("experiment", "attentionmnist")])
def test_slicing_changes_no_byte_of_an_export_and_no_value_in_parquet(
    request, slice_finely, tmp_path, source, format
):
    study, heard = request.getfixturevalue(source), []
    whole = export(study, tmp_path / "whole", format, free_text=True).folder
    slice_finely()
    sliced = export(study, tmp_path / "sliced", format, free_text=True, say=heard.append).folder
    assert sum(bool(re.fullmatch(r"\d+ of \d+ trials", words)) for words in heard) > 2

    names = {path.relative_to(top) for top in (whole, sliced) for path in top.rglob("*") if path.is_file()}
    for name in names:
        if name.suffix == ".parquet":
            expected, found = (pd.read_parquet(top / name) for top in (whole, sliced))
            assert list(map(str, found.dtypes)) == list(map(str, expected.dtypes))
            pd.testing.assert_frame_equal(found.astype(object), expected.astype(object), check_exact=True)
        elif name.suffix != ".sha256":
            assert settled(sliced / name) == settled(whole / name), name


def test_slices_join_to_the_same_tables(mixed, slice_finely, tmp_path):
    whole = load(mixed)
    slice_finely()
    for source in (mixed, export(whole, tmp_path / "out", "parquet").folder):
        found = load(source)
        assert found.notes == whole.notes
        for table in ("trials", "episodes", "sessions"):
            pd.testing.assert_frame_equal(getattr(found, table), getattr(whole, table), check_exact=True)


def test_a_slice_of_single_clicks_is_as_timed_as_its_source(experiment, monkeypatch, tmp_path):
    monkeypatch.setattr(slices, "SLICE_EPISODES", 10)
    folder = export(experiment, tmp_path / "out", "parquet").folder
    for trials in (pd.read_parquet(folder / "trials.parquet"), load(folder).trials):
        assert trials["seconds_to_recognise"][trials["clicks"] == 1].tolist() == [0, 0]


def test_lean_slices_give_the_same_measures(mixed, slice_finely):
    def results(analysis):
        return json.dumps([analysis.parts[1].confusion.to_json(), analysis.parts[1].by_episode.to_json()])

    whole = analyze(mixed)
    expected = results(whole)
    slice_finely()
    lean = analyze(mixed, lean=True)
    assert "x_px" not in lean.datasets[0].episodes
    assert results(lean) == expected
    assert lean.maps.summary() == whole.maps.summary()
    assert methods_blocks(lean.datasets[0], []) == methods_blocks(whole.datasets[0], [])


def test_measures_add_up_over_stretches(filled_data, monkeypatch):
    def results():
        part = measure(filled_data)
        return part.click_maps("before"), pd.concat([part.by_episode, part.confusion, part.likeness])

    clicks, table = results()
    monkeypatch.setattr(slices, "SLICE_EPISODES", 900)
    monkeypatch.setattr(bootstrap, "_WEIGHTS_AT_ONCE", 9000)
    again = results()
    assert (again[0] == clicks).all()
    pd.testing.assert_frame_equal(again[1], table, rtol=1e-5)


@pytest.mark.parametrize(
    ("table", "edit", "message"),
    [
        ("trials", lambda rows: [*rows, rows[3]], "appears twice"),  # the last of a slice
        ("trials", lambda rows: rows[:-1], "is not in the trials table"),
        ("episodes", lambda rows: [*rows, ["", "x", *rows[1][2:]]], "row 20: trial is 'x'"),
    ],
)
def test_damage_at_any_seam_is_found_and_leaves_no_export(
    experiment, slice_finely, tmp_path, table, edit, message
):
    folder = export(experiment, tmp_path / "out").folder
    write_rows(folder / f"{table}.csv", edit(read_rows(folder / f"{table}.csv")))
    slice_finely()
    with pytest.raises(UserError, match=message):
        export(folder, tmp_path / "again", "parquet")
    assert list(tmp_path.iterdir()) == [folder]


def test_an_export_that_is_interrupted_between_slices_leaves_nothing(experiment, slice_finely, tmp_path):
    def press_ctrl_c(_):
        if list(tmp_path.glob("*/episodes.csv")):
            raise KeyboardInterrupt

    slice_finely()
    with pytest.raises(KeyboardInterrupt):
        export(experiment, tmp_path / "out", say=press_ctrl_c)
    assert not list(tmp_path.iterdir())


def test_a_file_saved_into_the_folder_during_an_export_is_kept(experiment, tmp_path):
    (out := tmp_path / "out").mkdir()

    def save_notes(words):
        if words == "checksums":
            (out / "notes.txt").write_text("Mine")

    with pytest.raises(UserError, match="files that an export did not write"):
        export(experiment, out, say=save_notes)
    assert list(tmp_path.rglob("*")) == [out, out / "notes.txt"]
