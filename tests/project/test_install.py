"""The product installed outside the checkout. Its dependencies are borrowed, so nothing is downloaded."""

import csv
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from support.commands import running
from support.data import CHECKOUT
from support.player import Player


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed afresh."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=CHECKOUT).splitlines():
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    for arguments in (
        "init",
        "add .",
        "-c user.name=test -c user.email=test -c commit.gpgsign=false commit -m copy",
    ):
        run("git", *arguments.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=repository)  # by way of the sdist
    return next((repository / "dist").glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_product_under_one_name(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    folders = "analysis cli core frontend mturk prolific server simulation turing"
    assert packed == {
        f"attention_mnist/{name}" for name in run("git", "ls-files", *folders.split(), cwd=repository).split()
    }


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_pilot_runs_a_trial_without_torch(source, wheel, repository, tmp_path, page):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(
        f"{sysconfig.get_path('purelib')}\nimport sys; sys.modules['torch'] = None\n"
    )
    python, program = environment / "bin" / "python", environment / "bin" / "attention-mnist"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    run(
        python, "-m", "pip", "install", *offline, wheel if source == "wheel" else f"git+{repository.as_uri()}"
    )
    where = run(python, "-c", "import attention_mnist.server as s; print(s.__file__)", cwd=tmp_path)
    assert where.startswith(str(packages))

    with running("pilot", "--port", "0", "--no-browser", command=[program], cwd=tmp_path) as pilot:
        player = Player(page)
        player.open(pilot.stdout.readline().split()[-1])
        player.play_trial("4")
    run(program, "export", "pilot-study", "--format", "csv", "--out", "export", cwd=tmp_path)
    with (tmp_path / "export" / "episodes.csv").open(encoding="utf-8-sig") as file:
        episodes = [(row["episode"], row["classes"]) for row in csv.DictReader(file)]
    assert episodes == [(str(number), "4") for number in range(1, 13)]
