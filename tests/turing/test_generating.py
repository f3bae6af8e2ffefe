import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from PIL import Image

from attention_mnist.core.errors import UserError
from attention_mnist.turing.engine import Engine, Settings
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.folders import read_scenes
from attention_mnist.turing.generate import generate, interrogate
from attention_mnist.turing.run import run_system
from attention_mnist.turing.scenes import Box, SceneObject
from attention_mnist.turing.suggest import vocabulary_for
from attention_mnist.turing.systems import Briefing

SHORT = Settings(max_questions=4)


def test_an_exam_is_made_again_until_a_person_has_taken_it(few_scenes, characters, tmp_path):
    for suffix in ("xml", "png"):
        shutil.copy(characters.test / f"test-000001.{suffix}", tmp_path)
    out = tmp_path / "exam.json"  # beside the annotations, as is what a system leaves
    assert generate(few_scenes, tmp_path, out, settings=SHORT).notes == []
    assert "journal" not in json.loads(out.read_text())
    run_system(out, "blind")
    generate(few_scenes, tmp_path, out, settings=SHORT)

    with closing(sqlite3.connect(f"{out}.answers.sqlite")) as old:
        old.executescript(
            "CREATE TABLE turing_sittings AS SELECT 1 AS id, 'taker' AS role, 'Ann' AS name;"
            "CREATE TABLE turing_answers AS SELECT 1 AS sitting_id, 0 AS position, 'test-000001' AS scene, "
            "'{}' AS question, 0.5 AS estimate, 'yes' AS answer, NULL AS mark, 0 AS answered_at_s"
        )
    before = out.read_bytes()
    with pytest.raises(UserError, match=r"People have taken .*exam\.json.* another --out"):
        generate(few_scenes, tmp_path, out, settings=replace(SHORT, seed=1))
    assert out.read_bytes() == before


def test_systems_learn_from_boxes_that_are_turned_as_generate_was_told(few_scenes, characters, tmp_path):
    train, out = shutil.copytree(few_scenes, tmp_path / "train"), tmp_path / "exam.json"
    (exif := Image.Exif())[0x0112] = 3  # upside down, of which a stated size shows nothing
    Image.new("RGB", (384, 288)).save(train / "train-000001.jpg", exif=exif)
    generate(train, characters.test / "test-000001.xml", out, settings=SHORT, drawn_on="stored")
    [stated] = read_scenes(few_scenes / "train-000001.xml")
    turned = Briefing.of(Exam.load(out)).training_scenes[0]
    assert turned.objects[0].box.left == 384 - stated.objects[0].box.right


def test_questions_keep_clear_of_a_crowd(few_scenes, characters):
    training, (scene,) = read_scenes(few_scenes), read_scenes(characters.test / "test-000001.xml")
    engine = Engine(training, vocabulary_for(training, few_scenes))

    def left_edges(crowd_to_px):
        crowd = SceneObject(scene.objects[0].type, Box(0, 0, crowd_to_px, scene.height_px))
        steps = interrogate(engine, replace(scene, crowds=(crowd,)))
        return {step.question.region.left for step in steps if step.question.region}

    assert min(left_edges(scene.width_px / 2)) >= 0.5
    assert left_edges(scene.width_px) == set()
