import json
from functools import cache

import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.stimuli.idx import read_from_disk
from attention_mnist.core.stimuli.standard import build_standard_set
from attention_mnist.core.study import Study
from support.pictures import write_class_folders


@pytest.fixture(scope="session")
def standard_set(real_data):
    return cache(lambda name: build_standard_set(name, real_data, read=read_from_disk))


@pytest.fixture
def study_folder(tmp_path):
    return Study.create(tmp_path / "my study")


@pytest.fixture
def shapes(tmp_path):
    return write_class_folders(tmp_path / "shapes", ["triangle", "square"], count=10)


@pytest.fixture
def stimuli(study_folder):
    """Runs a `stimuli` command on the study, and gives its JSON or, if it is to fail, its message."""

    def run(*arguments, fails=False):
        line = ["stimuli", *map(str, arguments), "--study", str(study_folder), "--json"]
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else json.loads(result.stdout)

    return run
