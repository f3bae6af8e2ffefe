import shutil
from dataclasses import replace

import pytest

from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.study import Study
from attention_mnist.turing.characters.compose import compose_scenes
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.generate import generate
from attention_mnist.turing.taking import guide
from attention_mnist.turing.taking.starter import create_exam_study
from support.exams import rewrite


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """An exam of seven scenes with six questions each, and a study of it."""
    digits = StimulusSet.load(SHIPPED_DIGITS)
    few = replace(digits, items=digits.items[:: len(digits.items) // 30])  # each glyph is costly to redraw
    scenes = compose_scenes(tmp_path_factory.mktemp("small"), [few], train_scenes=330, test_scenes=7, seed=3)
    file = scenes.train.parent / "exam.json"
    generate(scenes.train, scenes.test, file, settings=Settings(max_questions=6))
    create_exam_study(file.with_name("study"), file)
    return file


@pytest.fixture(scope="session")
def short_training(made):
    """A third of the training scenes, since reading them is most of what a new study costs."""
    (folder := made.with_name("short")).mkdir()
    for path in [*made.with_name("train").glob("train-0000*"), made.parent / "train/vocabulary.toml"]:
        shutil.copy(path, folder)
    return folder


@pytest.fixture(autouse=True)
def _first_practice_scene(monkeypatch):
    """The study of `made` is the one that searches for the best."""
    monkeypatch.setattr(guide, "_PRACTICE_CANDIDATES", 1)


@pytest.fixture
def exam_file(made, tmp_path):
    """A copy that nobody has taken."""
    return rewrite(made, list, tmp_path / "exam.json")


@pytest.fixture
def study(made, tmp_path):
    with Study.open(shutil.copytree(made.with_name("study"), tmp_path / "study")) as opened:
        yield opened
