import json
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.run import run_system
from attention_mnist.turing.vocabulary import Attribute, Group, ObjectType, Relation


def turing(*arguments):
    return CliRunner().invoke(main, ["turing", *map(str, arguments)], catch_exceptions=False)


def copy_scenes(source, target, pattern):
    target.mkdir()
    for path in source.glob(pattern):
        shutil.copy(path, target)
    return target


def test_from_scenes_to_a_score_with_ones_own_system(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert turing("scenes", "--out", "s", "--train-scenes", 170, "--test-scenes", 4).exit_code == 0
    made = json.loads(
        turing("generate", "--train", "s/train", "--test", "s/test", "--out", "e.json", "--json").stdout
    )
    assert made["scenes"] == made["images"] == 4
    assert made["blind_accuracy"] == max(made["estimate_accuracy"], made["logistic_accuracy"])

    moved = tmp_path / "moved"  # an exam moves together with its scenes
    moved.mkdir()
    for name in ("s", "e.json"):
        shutil.move(name, moved)
    Path("agreeable.py").write_text(
        "class Yes:\n def answer(self, question):\n  print('chatter')\n  return True"
    )
    scores = json.loads(turing("run", moved / "e.json", "--system", "agreeable:Yes", "--json").stdout)
    assert scores["accuracy"] == made["yes_rate"]
    assert scores["blind_accuracy"] == made["estimate_accuracy"]
    assert sum(kind["questions"] for kind in scores["by_kind"].values()) == made["questions"]
    table = turing("run", moved / "e.json", "--system", "blind").stdout
    assert re.search(rf"all +{made['questions']} +{made['estimate_accuracy']:.3f}", table)


def test_a_system_learns_each_truth_only_after_answering(generated):
    calls = []

    class Recorder:
        def see(self, image):
            calls.append(image.shape)

        def answer(self, question):
            calls.append(question)
            return "No"

        def learn(self, question, truth):
            calls.append(truth)

    scores = run_system(generated[0], Recorder(), scenes=1)
    steps = Exam.load(generated[0]).sequences[0].steps
    assert calls == [(288, 384, 3), *(part for step in steps for part in (step.question, step.answer))]
    assert scores.accuracy == sum(not step.answer for step in steps) / len(steps)


@pytest.mark.parametrize("given", [None, 0.7, "maybe"])
def test_an_answer_must_be_yes_or_no(generated, given):
    with pytest.raises(UserError, match="must answer True or False"):
        run_system(generated[0], type("Vague", (), {"answer": lambda self, question: given}))


def test_lost_images_are_named_and_can_be_pointed_to(generated, characters, tmp_path):
    file = shutil.copy(generated[0], tmp_path)
    assert "test-000001.png is gone" in turing("run", file, "--system", "blind").stderr
    again = turing("run", file, "--system", "blind", "--images", characters.test, "--train", characters.train)
    assert again.exit_code == 0


def test_a_damaged_exam_names_the_question(generated, tmp_path):
    exam = json.loads(generated[0].read_text())
    exam["sequences"][1]["steps"][0]["question"]["objects"] = [9]
    (tmp_path / "exam.json").write_text(json.dumps(exam))
    assert "sequences.1.steps.0" in turing("run", tmp_path / "exam.json", "--system", "blind").stderr


def test_generate_never_trains_on_a_test_scene(characters, tmp_path):
    train = copy_scenes(characters.train, tmp_path / "train", "train-000[01]*.xml")
    test = copy_scenes(characters.train, tmp_path / "test", "train-00000*.xml")
    made = json.loads(
        turing("generate", "--train", train, "--test", test, "--out", tmp_path / "e", "--json").stdout
    )
    assert (made["training_scenes"], made["withheld_scenes"], made["images"]) == (190, 9, 0)
    assert "has no images" in turing("run", tmp_path / "e").stderr
    same = turing("generate", "--train", train, "--test", train, "--out", tmp_path / "e")
    assert "also test scenes" in same.stderr


def test_generate_explains_what_it_refuses(characters, tmp_path):
    few = turing(
        "generate",
        "--train",
        characters.test,
        "--test",
        characters.train / "train-000001.xml",
        "--out",
        tmp_path / "e",
    )
    assert (few.exit_code, "50 training scenes" in few.stderr) == (1, True)

    bare = copy_scenes(characters.test, tmp_path / "bare", "test-000001.xml")
    path = bare / "test-000001.xml"
    path.write_text(text := re.sub("<attributes>.*?</attributes>", "", path.read_text(), flags=re.S))
    unlike = turing("generate", "--train", characters.train, "--test", bare, "--out", tmp_path / "e")
    assert "Annotate both alike" in unlike.stderr

    assert "did not write it" in turing("generate", "--train", bare, "--test", bare, "--out", path).stderr
    assert path.read_text() == text


def test_the_manual_has_every_key_of_a_vocabulary():
    manual = (Path(__file__).parents[2] / "docs" / "run-a-turing-test.md").read_text(encoding="utf-8")
    keys = [key for entry in (ObjectType, Group, Attribute, Relation) for key in entry.model_fields]
    assert [key for key in keys if f"`{key}`" not in manual] == []
