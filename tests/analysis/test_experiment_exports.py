"""Conditions and the rules that came with them, from a study through its exports."""

import json
import re

import pandas as pd
import pytest

from attention_mnist.analysis import analyze, columns, export, load, measure
from attention_mnist.analysis.exports.manifest import MANIFEST
from attention_mnist.analysis.report.methods import methods_blocks
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.taken_names import TAKEN_NAMES
from attention_mnist.core.study import Study
from support.analysis import read_rows, write_rows
from support.viewing import view_session

FACTORS = """
[[factor]]
name = "patch"
vary = "within"
levels = { small = { patch_cells = 3 }, large = { patch_cells = 7, aperture = "round" } }

[[factor]]
name = "mask"
vary = "between"
levels = { none = { background = "none" }, NA = {} }
"""
TASK = {"episodes": 4, "ending": "when_sure", "confidence_levels": 3, "first_glimpse": "fixed"}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """One person in a batch without factors, and then one in each group. The last is always wrong."""
    settings = Settings.model_validate({"task": TASK, "session": {"trials": 2}})
    folder = Study.create(tmp_path_factory.mktemp("studies") / "experiment", settings=settings)
    with Study.open(folder) as study:
        view_session(study, study.open_batch("live", 1), clicks=4)
    with (folder / "study.toml").open("a") as file:
        file.write(FACTORS)
    with Study.open(folder) as study:
        batch = study.open_batch("live", 2)
        view_session(study, batch, clicks=2, confidence=3)
        view_session(study, batch, clicks=1, confidence=1, right=False)
    return folder


@pytest.fixture(scope="module")
def data(experiment):
    return load(experiment)


def test_each_factor_is_a_column_in_its_declared_order(data):
    assert data.factors == (
        ("patch", "within", ("small", "large"), "mixed"),
        ("mask", "between", ("none", "NA"), None),
    )
    trials = data.trials
    assert trials.loc[:1, ["patch", "mask", "condition", "design"]].isna().all(axis=None)
    later = trials[2:]
    assert later["condition"].tolist() == [f"patch={p}|mask={m}" for p, m in later[["patch", "mask"]].values]
    assert [data.numbered_rules[each].patch_cells for each in later["protocol"]] == [
        {"small": 3, "large": 7}[level] for level in later["patch"]
    ]
    assert data.sessions["mask"][1:].tolist() == later["mask"][::2].tolist()
    assert [part.name for part in data.parts()][:3] == [
        "experiment",
        "experiment, patch=small|mask=none",
        "experiment, patch=small|mask=NA",
    ]
    assert "Trials of batches without factors, which have no condition: 2." in data.notes


@pytest.mark.parametrize("step", [1, -1])
def test_the_methods_follow_each_version_of_a_design_and_count_who_withdrew(tmp_path, step):
    settings = Settings.model_validate({"task": {"episodes": 1}, "session": {"trials": 2}})
    folder = Study.create(tmp_path / "edited", settings=settings)
    plain = (folder / "study.toml").read_text()
    versions = ["within", "between"][::step]
    for vary in versions:
        factor = f'[[factor]]\nname = "f"\nvary = "{vary}"\nlevels = {{ a = {{}}, b = {{}} }}\n'
        (folder / "study.toml").write_text(plain + factor)
        with Study.open(folder) as study:
            batch = study.open_batch("live", 2)
            view_session(study, batch)
            view_session(study, batch).do("withdraw")
    analysis = analyze(folder)
    paragraph, _ = methods_blocks(analysis.datasets[0], analysis.experiments.all)
    for number, vary in enumerate(versions, 1):
        assert f"design {number}, we varied f {vary} participants" in paragraph
    assert "withdrew or asked to be forgotten: 2." in paragraph
    assert analysis.datasets[0].sessions["f"].count() == 1


def test_trials_that_end_when_sure_count_as_their_last_answer(data):
    trials = data.trials
    assert trials["clicks"].tolist() == [4, 4, 2, 2, 1, 1]
    assert trials["sure"].all()
    assert trials["confidence"].tolist() == [2, 2, 3, 3, 1, 1]
    assert trials["correct"].tolist() == [True] * 4 + [False] * 2
    assert trials["score"].tolist() == [4] * 4 + [0] * 2
    assert trials.groupby("session")["score"].sum().tolist() == data.sessions["score"].tolist()
    wrong = next(part for part in data.parts() if not part.trials["correct"].any())
    measures = measure(wrong, usable_only=False)
    assert measures.curve("accuracy")["value"].tolist() == [0] * 4
    assert measures.confusion.groupby("episode")["value"].sum().tolist() == [1] * 4


def test_a_round_aperture_reveals_a_disc(data):
    first = data.episodes.query("episode == 1").dropna(subset="patch")
    assert set(zip(first["patch"], (first["area_revealed"] * 675).round(), strict=True)) == {
        ("small", 9),
        ("large", 29),
    }


def test_scanpaths_give_the_place_that_was_revealed(data):
    assert data.episodes.loc[:1, ["x_px", "y_px"]].values.tolist() == [[35, 35], [65, 55]]
    assert data.scanpaths().loc[:1, "order":].values.tolist() == [[1, 145, 125, 1], [2, 65, 55, 2]]


def test_sessions_say_what_they_earned(data):
    sessions = data.sessions
    bonus = sessions["earned_cents"] - sessions["base_pay_cents"]
    assert bonus[0] == bonus[1] > bonus[2] == 0


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_an_export_loads_as_its_study(data, tmp_path, format):
    folder = export(data, tmp_path / "out", format).folder
    again = load(folder)
    assert again.factors == data.factors
    for table in ("trials", "episodes", "sessions"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(data, table))
    header, *rows = read_rows(folder / "scanpaths.csv")
    assert (header, len(rows)) == (["participant", "trial", "image", "order", "x_px", "y_px", "time_s"], 14)
    assert "| patch | within participants | small, large |" in (folder / "DATASHEET.md").read_text()
    assert ["trials", "mask"] in [row[:2] for row in read_rows(folder / "data_dictionary.csv")]


@pytest.mark.parametrize(
    ("level", "message"),
    [
        ("large", "values of patch are not those exported"),
        ("tiny", "has 'tiny' for patch, whose levels are small, large"),
    ],
)
def test_a_changed_level_is_refused(data, tmp_path, level, message):
    folder = export(data, tmp_path / "out").folder
    rows = read_rows(folder / "trials.csv")
    write_rows(folder / "trials.csv", [[level if cell == "small" else cell for cell in row] for row in rows])
    with pytest.raises(UserError, match=message):
        load(folder)


def test_the_authors_format_labels_conditions_and_says_what_it_lacks(data, tmp_path):
    done = export(data, tmp_path / "out", "attentionmnist")
    assert [re.sub("-mask.*", "", file) for file in done.rows] == [
        "Data/mnist.json",
        "Data/mnist_2_patch-small",
        "Data/mnist_3_patch-large",
        "scanpaths.csv",
    ]
    assert all(word in " ".join(done.notes) for word in ("hide differences", "aperture", "confidence"))
    again, usable = load(done.folder), data.usable()
    assert again.trials["score"].tolist() == usable.trials["score"].tolist()
    assert set(again.trials["condition"].dropna()) == set(usable.trials["condition"].dropna())


def test_the_format_is_raised_only_where_an_older_reader_would_go_wrong(data, filled_data, tmp_path):
    folders = [export(each, tmp_path / each.name).folder for each in (filled_data, data)]
    assert [json.loads((each / MANIFEST).read_text())["format_version"] for each in folders] == [1, 2]


def test_times_are_added_up_where_none_were_recorded(filled_data):
    episodes, times = filled_data.episodes, filled_data.scanpaths()["time_s"]
    assert times[2] == pytest.approx(episodes["time_to_click_s"][0] + episodes["duration_s"][1:3].sum())


def test_no_factor_can_take_a_columns_name():
    tables = (columns.TRIALS, columns.EPISODES, columns.SESSIONS, columns.SCANPATHS)
    assert {column.name for table in tables for column in table} <= TAKEN_NAMES
