import shutil
import tarfile

import pytest

from attention_mnist.turing.characters.compose import compose_scenes
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.folders import read_scenes
from attention_mnist.turing.generate import generate


@pytest.fixture(scope="session")
def characters(tmp_path_factory):
    return compose_scenes(tmp_path_factory.mktemp("characters"), train_scenes=1000, test_scenes=50, seed=7)


@pytest.fixture(scope="session")
def few_scenes(characters, tmp_path_factory):
    """Training scenes that just suffice to number an object, so that an engine starts quickly."""
    folder = tmp_path_factory.mktemp("few")
    for path in [*sorted(characters.train.glob("*.xml"))[:250], characters.train / "vocabulary.toml"]:
        shutil.copy(path, folder)
    return folder


@pytest.fixture(scope="session")
def generated(characters):
    """An exam on the character scenes, and its summary."""
    file = characters.train.parent / "exam.json"
    return file, generate(characters.train, characters.test, file, settings=Settings(max_questions=30))


@pytest.fixture(scope="session")
def kitti(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kitti")
    with tarfile.open(real_data / "kitti-boxes-voc.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder)
    return read_scenes(folder)
