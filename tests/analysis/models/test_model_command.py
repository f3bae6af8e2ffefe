import html
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from attention_mnist.analysis import analyze, export, from_progress, load
from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.presentation import (
    BASELINES,
    MAP_TITLES,
    PREDICTOR_TITLES,
    SHARES,
    VARIANTS,
)
from attention_mnist.analysis.models.registry import observer_maker
from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Rules
from support.chat import own_code

MANUAL = (Path(__file__).parents[3] / "docs" / "models.md").read_text(encoding="utf-8")


def model(*arguments):
    return CliRunner().invoke(main, ["model", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def source(few_people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "export"
    export(few_people.select(few_people.trials.index < 40), folder)
    return folder


@pytest.fixture
def examples(tmp_path, monkeypatch):
    with own_code(tmp_path, monkeypatch):
        yield


def test_the_manuals_observer_gives_trials_that_analyze_measures_alike(examples, source, real_data):
    options = "--data", real_data, "--json", "--out", "played", "--limit", 10, "--no-controls"
    result = model("evaluate", "my_model:NearestImages", source, *options)
    found, again = json.loads(result.stdout), analyze("played").headline()
    theirs = load(source).trials
    same = theirs[theirs["stimulus"].isin(load("played").trials["stimulus"])]
    assert found["samples_to_recognise"] < 5
    assert again["kind"] == "model"
    for name in ("samples_to_recognise", "area_seen"):
        assert found[name] == pytest.approx(again[name])
        assert found[f"source_{name}"] == pytest.approx(same[name].mean())


def test_the_manuals_predictor_beats_the_centre_bias(examples, few_people):
    found = evaluate("my_predictor:Habits", few_people).summary()
    assert found["click_gain_bits"] > 0.1


def test_the_report_sets_the_model_beside_people(source, tmp_path):
    result = model("evaluate", "baseline", source, "--report", tmp_path / "report.html", "--limit", 40)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "People against models" in page
    assert "baseline (model)" in page
    for titles in (PREDICTOR_TITLES, MAP_TITLES, SHARES, VARIANTS, BASELINES):
        for title in titles.values():
            assert title.lower() in result.stdout.lower()
            assert title.lower() in html.unescape(page).lower()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["evaluate", "idael", "mnist"], "Did you mean 'ideal'?"),
        (["evaluate", "baseline", "nowhere"], "nowhere does not exist"),
        (["evaluate", "learned", "mnist"], "has no trials to predict"),
        (["evaluate", "learned", "mnist", "--held-out", "5"], "Only an observer"),
        (["evaluate", "learned", "mnist", "--limit", "5"], "--limit is for an observer"),
        (["evaluate", "fractions:Fraction", "mnist"], "neither an observer"),
        (["evaluate", "string:Template", "mnist"], "Template() needs template. Give --arg template=VALUE"),
        (["train", "learned"], "has no trials to predict"),
    ],
)
def test_mistakes_are_named(arguments, complaint):
    result = model(*arguments)
    assert result.exit_code == 1
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("cell", "classes", "complaint"),
    [
        ((25, 0), ["0"], "Row 25, column 0 is off"),
        ((0, 0), [], "at least one class"),
        ((0, 0), "12", "'12' is not a class"),
        ((0, 0), [0], r"names from view.board.classes, not \[0\]"),
        ((0, 0), None, "names from view.board.classes, not None"),
        (17, ["0"], "a row and a column, not 17"),
    ],
)
def test_an_observer_is_held_to_the_rules(own_set, cell, classes, complaint):
    wayward = type("Wayward", (), {"click": lambda self, view: cell, "choose": lambda self, view: classes})
    with pytest.raises(UserError, match=f"Wayward broke a rule.*{complaint}"):
        evaluate(wayward, own_set)


def test_an_observers_failures_count(own_set):
    class AlwaysZero:
        def click(self, view):
            return 0, 0

        def choose(self, view):
            return ["0"]

    assert evaluate(AlwaysZero(), own_set).summary()["samples_to_recognise"] == pytest.approx(
        (1 + 12 + 12) / 3
    )


def test_a_source_must_have_usable_trials_of_one_protocol(own_set, few_people):
    with pytest.raises(UserError, match="no usable trial"):
        evaluate("baseline", from_progress("empty", own_set, Rules(), []))
    with pytest.raises(UserError, match=r"protocols: 1\. Choose one with --protocol"):
        evaluate("baseline", few_people, protocol=2)


def test_an_observer_plays_a_study_that_has_no_trials_yet(tmp_path):
    CliRunner().invoke(main, ["init", str(tmp_path / "new")], catch_exceptions=False)
    found = json.loads(model("evaluate", "baseline", tmp_path / "new", "--json", "--no-controls").stdout)
    assert (found["trials_played"], found["source_trials"]) == (150, 0)
    assert "Did you mean 'mnist'?" in model("evaluate", "baseline", tmp_path / "new", "--set", "mnst").stderr


def test_simulate_gets_fresh_observers_and_no_predictor(own_set):
    make = observer_maker("ideal", own_set, Rules())
    assert make() is not make()
    with pytest.raises(UserError, match="does no trials"):
        observer_maker("learned", own_set, Rules())


def test_only_networks_load_torch():
    code = (
        "import sys; from attention_mnist.analysis.models import registry, ideal, baseline;"
        "assert 'pandas' not in sys.modules;"
        "from attention_mnist.analysis.models import evaluation, presentation;"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_manual_has_every_measure():
    assert [name for name in (*PREDICTOR_TITLES, *MAP_TITLES) if f"`{name}" not in MANUAL] == []
