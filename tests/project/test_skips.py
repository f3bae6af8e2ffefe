"""What `.ci/run` lets skip, tried on a copy of the tests' support beside a ../shared of our own."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.data import CHECKOUT

TESTS = """
import pytest
from support.needs import missing

def test_data(real_data): assert real_data.is_dir()
def test_tool(): missing("needs a tool")
@pytest.mark.skip
def test_marked(): pass
"""


@pytest.mark.parametrize(
    ("folder", "in_ci", "data", "others"),
    [
        ("elsewhere", "1", "SKIPPED", {"FAILED", "ERROR"}),
        ("shared/data", "1", "PASSED", {"FAILED", "ERROR"}),
        ("shared", "1", "ERROR", {"FAILED", "ERROR"}),
        ("shared", "", "SKIPPED", {"SKIPPED"}),
    ],
)
def test_in_ci_only_the_lack_of_the_shared_folder_skips_a_test(tmp_path, folder, in_ci, data, others):
    (tmp_path / folder).mkdir(parents=True)
    clone = tmp_path / "clone"
    shutil.copytree(CHECKOUT / "tests" / "support", clone / "tests" / "support")
    shutil.copy(CHECKOUT / "pyproject.toml", clone)
    (clone / "tests" / "test_it.py").write_text(TESTS)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-p", "support.data"],
        cwd=clone,
        env=os.environ
        | {"ATTENTION_MNIST_TEST_ALL": in_ci, "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    outcomes = dict(re.findall(r"::test_(\w+) ([A-Z]+)", done.stdout))
    assert outcomes.pop("data", None) == data, done.stdout + done.stderr
    assert set(outcomes.values()) == others
    assert bool(done.returncode) == bool(in_ci)
