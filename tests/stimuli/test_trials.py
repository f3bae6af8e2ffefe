"""Built sets in use: in Chromium, in the store and in exports."""

import csv

import numpy as np
import pytest
from click.testing import CliRunner

from attention_mnist.analysis import export
from attention_mnist.cli.main import main
from attention_mnist.core.stimuli.build import build_set
from attention_mnist.core.stimuli.folder import build_folder_set
from attention_mnist.core.stimuli.study_sets import StudySets
from attention_mnist.core.study import Study
from support.pictures import drawing, write_class_folders
from support.player import Player
from support.studies import Person

PHONE = {"width": 360, "height": 640}
OWN_CLASSES = ["sea lion", "猫", "قطة صغيرة", "Ёж, <b>", "बिल्ली"]


def exported(study, out):
    export(study.folder, out, format="csv", kind="pilot")
    with (out / "episodes.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def enlarged(image, board):
    return image.repeat(board.cell_px, axis=0).repeat(board.cell_px, axis=1)


@pytest.fixture(params=["mnist", "emnist-upper", "emnist-lower", "folder"])
def any_set(request, tmp_path):
    if request.param == "folder":
        return build_folder_set(write_class_folders(tmp_path / "own", OWN_CLASSES, size=(90, 120)), cells=36)
    if request.param == "mnist":
        return request.getfixturevalue("digits")
    return request.getfixturevalue("standard_set")(request.param)


def test_a_whole_trial_on_a_phone_reaches_the_export(any_set, make_study, serve, new_page, tmp_path):
    study, board = make_study(stimulus_set=any_set), any_set.board
    url = serve(study).url + study.open_batch("pilot", 1, trials_only=True).path
    player = Player(new_page(viewport=PHONE)).open(url).wait("trial")
    choice = (board.classes[1], board.classes[-2], board.classes[-1])

    assert tuple(player.classes) == board.classes
    assert np.array_equal(player.pixels(), enlarged(np.rint(board.mean_of() / 4), board))
    canvas, last = player.canvas.bounding_box(), player.button("next").bounding_box()
    assert canvas["y"] >= 0 and last["y"] + last["height"] <= PHONE["height"]
    player.click(x_px=10.5 * board.cell_px, y_px=12.5 * board.cell_px)
    glimpsed = player.pixels()[board.cell_px // 2 :: board.cell_px, board.cell_px // 2 :: board.cell_px]
    player.play_trial(*choice)

    episodes = exported(study, tmp_path / "export")
    stimulus = any_set.by_name[episodes[0]["stimulus"]]
    assert [(each["label"], each["classes"]) for each in episodes] == [
        (stimulus.label, "|".join(choice))
    ] * 12
    assert np.array_equal(glimpsed[10:15, 8:13], stimulus.image[10:15, 8:13])


def pilot(study, places=1):
    return Person(study, study.open_batch("pilot", places, trials_only=True)).join()


def test_each_trial_has_its_own_sets_classes_and_canvas(make_study, tmp_path):
    wide = build_folder_set(write_class_folders(tmp_path / "wide", "ab", count=3))
    study = make_study(stimulus_set=wide, task={"episodes": 1}, session={"trials": 5})
    build_set(write_class_folders(tmp_path / "tall", "xyz", count=3, size=(90, 120)), study.folder)
    study.refresh()
    person, shown = pilot(study), {}

    for done in range(5):
        trial = person.go_to("trial", trials_done=done).state["trial"]
        shown[person.label] = ("".join(trial["classes"]), trial["rows"], trial["cols"])

    assert shown == dict.fromkeys("ab", ("ab", 20, 27)) | dict.fromkeys("xyz", ("xyz", 27, 20))


def test_an_excluded_image_is_no_longer_assigned(make_study, shapes, tmp_path):
    built = build_folder_set(shapes, per_class=1)
    study = make_study(stimulus_set=built, task={"episodes": 1})
    (change,) = StudySets(study.folder).exclude([built.stimuli[0].name])
    study.refresh()

    pilot(study).go_to("rest", trials_done=2)

    assert {each["stimulus"] for each in exported(study, tmp_path / "out")} == {
        *change.now_shown,
        built.stimuli[1].name,
    }


def test_replacing_or_removing_a_set_changes_no_trial_finished_or_under_way(
    make_study, shapes, digits, tmp_path
):
    study = make_study(stimulus_set=build_folder_set(shapes), task={"episodes": 2})
    person = pilot(study).go_to("trial", trials_done=1)
    person.click()
    canvas, episodes = person.send("canvas.png").content, exported(study, tmp_path / "before")

    for number, file in enumerate(shapes.glob("*/*.png")):
        drawing(4, number).save(file)
    (shapes / "square").rename(shapes / "box")
    build_set(shapes, study.folder, cells=40)
    study.refresh()
    assert person.send("canvas.png").content == canvas
    assert exported(study, tmp_path / "replaced") == episodes

    StudySets(study.folder).add(digits)
    StudySets(study.folder).remove("shapes")
    study.refresh()
    assert person.send("canvas.png").content == canvas
    assert exported(study, tmp_path / "removed") == episodes


def test_a_replication_starts_published_images_at_the_published_cell(tmp_path, real_data, published_file):
    line = ["init", tmp_path / "copy", "--replicate", published_file, "--data", real_data]
    assert CliRunner().invoke(main, list(map(str, line))).exit_code == 0

    with Study.open(tmp_path / "copy") as study:
        pilot(study).play_trial()
        first = exported(study, tmp_path / "out")[0]

    assert (first["row"], first["col"]) == ("12", "14")
    assert f'"Stimuli": "{first["stimulus"]}", "Label": "{first["label"]}"' in published_file.read_text()
