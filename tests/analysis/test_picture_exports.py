"""Free viewing and descriptions of full-size pictures, from a study through its exports."""

import shutil
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from attention_mnist.analysis import export, load, measure
from attention_mnist.analysis.sets import SetInfo, image_names
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from support.analysis import read_rows
from support.pictures import FREE_VIEWING, photo_set
from support.viewing import view_session

WORDS = '=SUM(A1) is written on a wall,\n"in red"; 猫'
PHOTOS = photo_set(2)
TASK = FREE_VIEWING | {"limit": "time", "response": "description", "radius_px": 10}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two people describe both pictures. The second makes too few clicks."""
    settings = Settings.model_validate({"task": TASK, "session": {"trials": 2}})
    folder = Study.create(
        tmp_path_factory.mktemp("studies") / "photos", stimulus_set=PHOTOS, settings=settings
    )
    with Study.open(folder) as study:
        batch = study.open_batch("simulated", 2)
        view_session(study, batch, clicks=3, words=WORDS)
        view_session(study, batch, clicks=0, words="a" * 30)
    return folder


@pytest.fixture(scope="module")
def exported(folder):
    return export(folder, folder.with_name("export")).folder


def test_trials_without_a_right_answer(folder):
    data = load(folder)
    trials = data.trials
    assert trials["exclusion"].tolist()[2:] == ["too_few_clicks"] * 2
    assert trials["usable"].tolist() == [True, True, False, False]
    assert trials[["label", "correct", "samples_to_recognise", "seconds_to_recognise"]].isna().all(axis=None)
    assert (trials["viewed_s"].tolist(), trials["sure"].any()) == ([10] * 4, False)
    assert set(zip(trials["width_px"], trials["height_px"], strict=True)) == {(160, 120), (100, 140)}
    for trial, clicks in data.episodes.groupby("trial"):
        width, height, area = trials.set_index("trial").loc[trial, ["width_px", "height_px", "area_seen"]]
        down, across = np.mgrid[:height, :width]
        discs = [np.hypot(down - row, across - col) <= 10 for row, col in clicks[["row", "col"]].values]
        assert area == pytest.approx(np.any(discs, axis=0).mean())
    assert data.sessions["flags"].tolist() == [
        "aimless_clicks|empty_descriptions",  # in a corner, and the same words twice
        "empty_descriptions|few_clicks",
    ]
    with pytest.raises(UserError, match="full-size pictures"):
        measure(data)


def test_pictures_and_maps_lie_under_the_names_in_the_scanpaths(exported):
    scanpaths, maps = (pd.read_csv(exported / name) for name in ("scanpaths.csv", "maps.csv"))
    assert sorted(maps["image"]) == sorted(set(scanpaths["image"])) == ["0.png", "1.png"]
    for row in maps.itertuples():
        item, points = PHOTOS.by_name[row.image], scanpaths[scanpaths["image"] == row.image]
        assert (exported / "pictures" / row.image).read_bytes() == item.picture.content()
        counts = np.zeros((item.height_px, item.width_px))
        np.add.at(counts, (points["y_px"], points["x_px"]), 1)
        expected = gaussian_filter(counts, row.sigma_px, mode="constant")
        with Image.open(exported / row.map) as grey:
            np.testing.assert_allclose(np.asarray(grey) / 255 * row.peak, expected, atol=row.peak / 255)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_it_loads_again_with_its_pictures(folder, tmp_path, format):
    data = load(folder, free_text=True)
    again = load(export(data, tmp_path / "out", format, free_text=True).folder)
    assert again.trials["description"][0] == WORDS
    pd.testing.assert_frame_equal(again.trials, data.trials)
    pd.testing.assert_frame_equal(again.episodes, data.episodes)
    np.testing.assert_array_equal(again.set.item("1.png").image, PHOTOS.by_name["1.png"].image)
    assert again.progress() == data.progress()


def test_descriptions_leave_only_on_request_and_as_text(folder, exported, tmp_path):
    asked = export(folder, tmp_path / "asked", free_text=True).folder
    header, first, *_ = read_rows(asked / "trials.csv")
    assert first[header.index("description")] == f"'{WORDS}"
    assert "participants' own words" in (asked / "DATASHEET.md").read_text(encoding="utf-8")
    for each in (exported, export(asked, tmp_path / "passed-on").folder):
        assert not [path for path in each.rglob("*.*") if b"on a wall" in path.read_bytes()]


def test_a_changed_picture_is_named_and_a_removed_folder_is_done_without(exported, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "copy")
    shutil.copy(copy / "pictures" / "0.png", copy / "pictures" / "1.png")
    with pytest.raises(UserError, match=r"1\.png is missing from the export, or has changed"):
        export(copy, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    shutil.rmtree(copy / "pictures")
    done = export(copy, tmp_path / "out")
    assert "not in the export's pictures folder" in done.notes[-1]
    assert done.rows["maps.csv"] == 2


def test_the_authors_format_refuses_them(folder, tmp_path):
    with pytest.raises(UserError, match="only clicks on a grid of cells"):
        export(folder, tmp_path / "out", "attentionmnist")


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.text("aA./\\:_", min_size=1, max_size=5), min_size=1, max_size=4, unique=True))
def test_any_names_give_distinct_files_inside_the_folder(names):
    first = replace(PHOTOS, items=tuple(replace_name(PHOTOS.items[0], name) for name in names))
    second = replace(first, board=replace(first.board, name="more"))
    for sets in ([first], [first, second]):
        paths = [PurePosixPath(each) for each in image_names({s.name: SetInfo.of(s) for s in sets}).values()]
        assert len({str(path).casefold() for path in paths}) == len(names) * len(sets)
        assert not [path for path in paths if path.is_absolute() or ".." in path.parts or "\\" in str(path)]


def replace_name(item, name):
    return type(item)(name, item.label, item.role, item.picture)
