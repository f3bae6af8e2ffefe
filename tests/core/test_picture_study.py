import shutil

import numpy as np
import pytest

from attention_mnist.core.backup import backup
from attention_mnist.core.doctor import examine
from attention_mnist.core.errors import UserError
from attention_mnist.core.move import move_database
from attention_mnist.core.picture_study import create_picture_study
from attention_mnist.core.restore import restore
from attention_mnist.core.sessions.documents import filled_document
from attention_mnist.core.stimuli.build import build_set
from attention_mnist.core.stimuli.study_sets import StudySets
from attention_mnist.core.store.stimuli import sets_in_use
from attention_mnist.core.study import Study
from support.pictures import no_picture_cache, photograph, picture_study, write_photographs  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_picture_cache")


def assert_serves_its_pictures(folder):
    with Study.open(folder) as study, study.database.read() as tx:
        served = study.stored_set(tx, sets_in_use(tx)[0])
        np.testing.assert_array_equal(served.by_name["2.png"].image, photograph([0, 2]))
        assert tx.value("SELECT count(*) FROM pictures") == 5


def faults(folder):
    return " ".join(each.message for each in examine(folder) if each.verdict == "fault")


def test_a_flat_folder_gives_free_viewing_as_in_bubbleview(tmp_path):
    folder = create_picture_study(tmp_path / "new" / "study", write_photographs(tmp_path / "mnist", 40))

    with Study.open(folder) as study:
        settings, [built] = study.settings, study.sets
    rules = settings.task
    assert (rules.limit, rules.viewing_s, rules.background, rules.blur_sigma_px) == ("time", 10, "blur", 30)
    assert (rules.aperture, rules.radius_px, rules.glimpses, rules.response) == (
        "round",
        30,
        "vanish",
        "none",
    )
    assert (built.name, len(built.stimuli), len(built.with_role("practice"))) == ("pictures", 40, 1)
    assert (settings.session.trials, settings.session.estimated_minutes) == (30, 10)
    assert (settings.pay.base_pay_cents, settings.pay.bonus_cents_per_point) == (200, 0)
    said = f"{settings.title} {settings.check} {settings.prolific} {(folder / 'debrief.md').read_text()}"
    assert not any(word in said for word in ("character", "bonus", "points", "recognis"))
    assert not faults(folder)


def test_class_folders_give_recognition_of_every_picture(tmp_path):
    pictures = write_photographs(tmp_path / "pets", 3, ("cat", "dog"), sizes=[(450, 300)])

    with Study.open(create_picture_study(pictures / "study", pictures)) as study:
        assert build_set(pictures, study.folder).content_hash == study.sets[0].content_hash
        rules = study.settings.task
        assert (rules.response, rules.background, rules.radius_px) == ("classes", "blur", 30)
        assert len(study.sets[0].stimuli) == study.settings.session.trials == 6


def test_a_camera_card_is_told_what_became_of_it(tmp_path):
    card, notes = write_photographs(tmp_path / "DCIM", 2, ("100APPLE", "101APPLE"), suffix="JPEG"), []
    for name in [*(f"IMG_{number}.MOV" for number in range(6)), "IMG_9.HEIC"]:
        (card / "101APPLE" / name).write_text("from a phone")

    create_picture_study(tmp_path / "both", card, note=notes.append)
    create_picture_study(tmp_path / "one", card / "100APPLE", note=notes.append)

    assert notes[0].startswith("Passed over 101APPLE/IMG_9.HEIC (save it as JPEG")
    assert "recognition of 4 pictures, with the sub-folders as answers: 100APPLE, 101APPLE." in notes[1]
    assert "The task is free viewing of 2 pictures." in notes


def test_practice_has_the_usual_size_even_if_the_first_picture_has_not(tmp_path):
    pictures = write_photographs(tmp_path / "photos", 3, sizes=[(40, 200), (160, 120), (160, 120)])

    with Study.open(create_picture_study(tmp_path / "study", pictures)) as study:
        assert study.sets[0].with_role("practice")[0].image.shape == (120, 160, 3)


@pytest.mark.parametrize("background", ["blur", "none"])
def test_the_debrief_speaks_of_a_blur_only_if_there_was_one(tmp_path, background):
    folder = create_picture_study(tmp_path / "study", write_photographs(tmp_path / "photos"))
    settings = folder / "study.toml"
    settings.write_text(settings.read_text().replace('background = "blur"', f'background = "{background}"'))

    with Study.open(folder) as study:
        debrief = filled_document(study, study.open_batch("pilot", 1), "debrief.md")

    assert ("blur" in debrief) == (background == "blur") and "{" not in debrief


def test_a_refusal_leaves_no_study(tmp_path):
    pictures = write_photographs(tmp_path / "photos")
    (pictures / "notes.jpg").write_text("no picture")

    with pytest.raises(UserError, match=r"notes\.jpg is not a readable image"):
        create_picture_study(tmp_path / "study", pictures)
    assert list(tmp_path.iterdir()) == [pictures]


def test_a_backup_restores_the_pictures_into_a_lost_folder(make_study, tmp_path):
    with picture_study(make_study) as study:
        backup(study, tmp_path / "backup")
    shutil.rmtree(study.folder)

    restore(study.folder, tmp_path / "backup")

    assert_serves_its_pictures(study.folder)
    assert not faults(study.folder)


def test_pictures_move_there_and_back_and_an_exclusion_stores_none_again(make_study, postgresql_url):
    with picture_study(make_study) as study:
        folder = study.folder
    for target, excluded in ((postgresql_url, "0.png"), ("sqlite", "1.png")):
        move_database(folder, target)
        StudySets(folder).exclude([excluded])
        assert_serves_its_pictures(folder)
        assert not faults(folder)


@pytest.mark.parametrize(
    "damage", ["UPDATE pictures SET content = substr(content, 2)", "DELETE FROM pictures"]
)
def test_a_damaged_picture_is_found_and_not_backed_up(make_study, damage):
    study = picture_study(make_study)
    with study.database.write() as tx:
        tx.run(damage)

    assert "is damaged (its picture" in faults(study.folder)
    with pytest.raises(UserError, match="No backup was made"):
        backup(study)


def test_an_interrupted_save_does_not_block_a_second_try(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    pictures = write_photographs(tmp_path / "photos")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("attention_mnist.core.stimuli.stimulus_set.append_pictures", interrupt)
        create_picture_study(tmp_path / "study", pictures)

    assert not faults(create_picture_study(tmp_path / "study", pictures))
