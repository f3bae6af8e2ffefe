"""Follows each walk-through, with the commands and the settings taken from its page."""

import re
import shlex
import shutil
from pathlib import Path

import click
import httpx
import pandas as pd
import pytest

from attention_mnist.cli.main import main
from support.analysis import run
from support.commands import running
from support.data import CHECKOUT
from support.pictures import write_photographs

# These need a rented server or a real marketplace, so only their arguments are checked.
FOR_REAL = ("deploy", "launch", "dashboard", "extend", "pay", "stop")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def published(published_file, real_data, monkeypatch, empty_folder):
    shutil.copy(published_file, "mnist.json")
    monkeypatch.setenv("ATTENTION_MNIST_DATA", str(real_data))


def follow(page):
    for language, block in re.findall(
        r"```(\w+)\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL
    ):
        if language == "sh":
            printed = "".join(carry_out(*shlex.split(line, comments=True)) for line in block.splitlines())
        elif language == "toml":
            (settings,) = Path().glob("*/study.toml")
            settings.write_text(settings.read_text() + block)
        else:
            assert block in printed


def carry_out(program, name, *arguments):
    assert program == "attention-mnist"
    if name in FOR_REAL:
        main.get_command(click.Context(main), name).make_context(name, list(arguments))
        return ""
    if name == "pilot":
        with running(name, *arguments, "--no-browser", "--port", 0) as pilot:
            address = next(line.split()[-1] for line in pilot.stdout if line.startswith("Take part"))
            return httpx.get(address).raise_for_status().text
    result = run(name, *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_paper_is_replicated(published):
    follow("replicate.md")
    assert "Until recognised" in Path("paper.html").read_text()
    report = Path("both.html").read_text()
    assert "In detail: mnist.json" in report and "In detail: replication (simulated)" in report


def test_an_experiment_goes_from_a_pilot_to_its_report(published):
    follow("first-experiment.md")
    report = Path("patches.html").read_text()
    assert "Differences between levels" in report
    assert "We varied patch within participants in random order" in report
    assert "The paper (people)" not in report
    assert pd.read_csv("patches-data/trials.csv")["patch"].value_counts().to_dict() == {
        "small": 40,
        "large": 40,
    }


def test_pictures_get_their_maps():
    write_photographs(Path("photos"), count=2, sizes=((320, 240),))
    follow("first-maps.md")
    assert Path("viewing/review.html").exists()
    report = Path("maps.html").read_text()
    assert "Maps: viewing (simulated)" in report and re.search(r"Click 1 at \d", report)
    assert pd.read_csv("viewing-data/maps.csv")["viewers"].tolist() == [12, 12]
    assert len([*Path("viewing-data/maps").iterdir()]) == 2
    assert pd.read_csv("viewing-data/scanpaths.csv")["participant"].nunique() == 12
