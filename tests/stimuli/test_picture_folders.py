import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw

from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.folder import build_folder_set
from attention_mnist.core.stimuli.study_sets import StudySets
from support.pictures import photograph, write_class_folders, write_photographs

SIZES = ((160, 120), (90, 200))


@pytest.fixture
def flat(tmp_path):
    return write_photographs(tmp_path / "flat", sizes=SIZES)


@pytest.fixture
def pets(tmp_path):
    return write_photographs(tmp_path / "pets", classes=("cat", "dog"), sizes=SIZES)


def test_every_photograph_is_a_stimulus_with_its_own_colours_and_size(pets):
    built = build_folder_set(pets)

    assert [item.name for item in built.stimuli][3:5] == ["cat/3.png", "dog/4.png"]
    for number, item in enumerate(built.stimuli):
        np.testing.assert_array_equal(item.image, photograph(number, SIZES[number % 2]))
    assert len(built.stimuli) == 8 and built.board.class_counts == (4, 4)
    assert [(item.name, item.label) for item in built.with_role("practice")] == [("(practice)", "cat")]


def test_a_flat_folder_has_no_classes_whatever_lies_beside_the_pictures(flat):
    notes = []
    write_photographs(flat / "rejected", 1)
    (flat / "empty").mkdir()
    (flat / "._0.png").write_text("from a Mac")

    built = build_folder_set(flat, note=notes.append)

    assert built.board.classes == () and {item.label for item in built.items} == {""}
    assert [item.name for item in built.stimuli] == ["0.png", "1.png", "2.png", "3.png"]
    assert notes == ["Passed over empty, rejected."]


def test_what_becomes_a_grid(pets, tmp_path):
    scans = write_class_folders(tmp_path / "scans", "ab", count=3, size=(600, 450))
    charts = write_class_folders(tmp_path / "charts", "ab", count=3, size=(600, 450))
    for path in charts.glob("*/*"):
        chart = Image.open(path).convert("RGB")
        ImageDraw.Draw(chart).line((50, 400, 550, 60), "red", 5)
        chart.save(path)

    assert build_folder_set(pets, cells=40).board.cols <= 40
    assert not build_folder_set(scans).board.is_picture
    assert build_folder_set(scans, tones="photo").board.is_picture
    assert build_folder_set(charts).board.is_picture


def test_a_sample_has_reserves_and_practises_on_a_picture_that_is_left_over(pets):
    roles = [item.role for item in build_folder_set(pets, per_class=2).items if item.label == "dog"]

    assert roles == ["stimulus", "stimulus", "practice", "reserve"]


def test_a_chosen_practice_picture_is_no_stimulus(flat):
    built = build_folder_set(flat, practice=["2.png"])

    assert [item.name for item in built.with_role("practice")] == ["2.png"] and len(built.stimuli) == 3


def test_there_is_no_drawn_practice_where_no_class_can_be_written(tmp_path):
    notes = []

    built = build_folder_set(write_photographs(tmp_path / "own", 1, "猫犬"), note=notes.append)

    assert not built.with_role("practice") and "--practice" in notes[-1]


def test_faulty_files_are_all_named_and_leave_nothing_behind(stimuli, study_folder, flat):
    frames = [Image.new("RGB", (9, 9), colour) for colour in ("red", "blue")]
    for name in ("moving.gif", "moving.png", "moving.webp", "pages.tif"):
        frames[0].save(flat / name, save_all=True, append_images=frames[1:])
    Image.new("RGB", (4097, 10)).save(flat / "wide.png")
    Image.fromarray(photograph(9)).save(flat / "cut.jpg")
    (flat / "cut.jpg").write_bytes((flat / "cut.jpg").read_bytes()[:2000])
    before = sorted(study_folder.rglob("*"))

    message = stimuli("build", flat, fails=True)

    for fault in ("gif is animated", "png is animated", "webp is animated", "pages.tif has several pages"):
        assert fault in message
    assert "cut.jpg cannot be read" in message and "wide.png is 4,097×10" in message and "--max-px" in message
    assert sorted(study_folder.rglob("*")) == before


def test_max_px_scales_down_only_what_is_larger(flat):
    Image.new("RGB", (5000, 2500), "teal").save(flat / "wide.jpg")

    sizes = {item.name: (item.width_px, item.height_px) for item in build_folder_set(flat, max_px=160).items}

    assert (sizes["wide.jpg"], sizes["0.png"], sizes["1.png"]) == ((160, 80), (160, 120), (72, 160))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cells": 27}, "A grid needs classes"),
        ({"cells": 27, "max_px": 500}, "are for full-size pictures"),
        ({"max_px": 5000}, "from 64 to 4096"),
        ({"per_class": 5}, "the folder has 4"),
        ({"practice": ["9.png"]}, r"no picture '9\.png'"),
    ],
)
def test_a_faulty_option_is_refused(flat, options, message):
    with pytest.raises(UserError, match=message):
        build_folder_set(flat, **options)


def test_a_folder_without_pictures_says_what_it_holds(tmp_path):
    (tmp_path / "IMG_1.HEIC").write_text("from a phone")

    with pytest.raises(UserError, match=r"holds only IMG_1\.HEIC\. Put PNG or JPEG"):
        build_folder_set(tmp_path)


def test_an_exclusion_outlasts_a_rebuild_and_can_be_undone(stimuli, study_folder, flat):
    first = stimuli("build", flat)
    stimuli("exclude", "1.png")

    assert (first["full_size"], first["classes"], stimuli("build", flat)["stimuli"]) == (True, 0, 3)
    assert stimuli("restore", "1.png")["sets"][0]["content_hash"] == first["content_hash"]
    (restored,) = StudySets(study_folder).load("flat")
    np.testing.assert_array_equal(restored.by_name["1.png"].image, photograph(1, SIZES[1]))


def test_the_contact_sheet_shows_each_picture_in_colour_and_proportion(stimuli, flat, tmp_path, monkeypatch):
    stimuli("build", flat)

    page = Path(stimuli("review", "flat")["file"]).read_text()
    stimuli("review", "--out", tmp_path / "sheet.png")

    tile = Image.open(io.BytesIO(base64.b64decode(re.findall('base64,([^"]+)', page)[1])))
    assert tile.size == (76, 168) and "90×200" in page
    assert np.abs(np.asarray(tile.resize(SIZES[1]), dtype=int) - photograph(1, SIZES[1])).mean() < 15
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.mode == "RGB"
    monkeypatch.setattr("attention_mnist.core.stimuli.review.MOST_PICTURES_IN_PNG", 3)
    assert "Write an .html" in stimuli("review", "--out", tmp_path / "sheet.png", fails=True)


def test_build_says_when_the_study_does_not_suit_the_set(stimuli, study_folder, flat):
    result = CliRunner().invoke(main, ["stimuli", "build", str(flat), "--study", str(study_folder)])
    assert 'needs response = "none"' in result.stderr and "4 stimuli without classes" in result.stdout

    (study_folder / "study.toml").write_text("[exam]\n")
    assert "is an exam" in stimuli("build", flat, fails=True)
