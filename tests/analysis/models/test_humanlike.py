import json
import random

import numpy as np
import pytest
from scipy.special import log_softmax

from attention_mnist.analysis import export, from_progress, load
from attention_mnist.analysis.models import habits
from attention_mnist.analysis.models.chooser import Chooser, Decisions
from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.humanlike import Imitation
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.errors import UserError
from attention_mnist.core.runs import Run
from attention_mnist.core.task import Rules, play
from attention_mnist.simulation.observers import Attentive
from benchmarks.humanlike import likeness
from support.analysis import random_set, run

RULES = Rules(episodes=3, first_glimpse="fixed")
PATCH = {"name": "patch", "vary": "within", "levels": {"small": {}, "large": {"patch_cells": 7}}}


@pytest.fixture(scope="module", autouse=True)
def quick_fits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("attention_mnist.analysis.models.chooser.FEWEST_STEPS", 80)
        yield


@pytest.fixture(scope="module")
def source(own_set):
    """Simulated people who all ended right and pause for a minute. Each image was seen 2 to 4 times."""
    observer, played = Attentive(random.Random(0)), []
    for at, item in enumerate(own_set.stimuli[::2]):
        for _ in range(2 + at % 3):
            steps = play(observer, RULES, own_set.board, item.image)
            played.append((item, steps._replace(choices=(*steps.choices[:2], (item.label,)))))
    times = [[np.nan, 58, 62]] * len(played)
    return from_progress("slow", own_set, RULES, played, kind="simulated", durations_s=times)


@pytest.fixture(scope="module")
def exported(source, tmp_path_factory):
    export(source, folder := tmp_path_factory.mktemp("source") / "slow")
    return folder


def test_the_gradients_are_those_of_the_likelihood():
    rng = np.random.default_rng(0)
    options = np.dstack([rng.normal(size=(4, 5, 2)), np.ones((4, 5))])
    batch = Decisions(rng.normal(size=(4, 3)), options, rng.normal(size=(4, 5)), np.arange(4))
    weights = [rng.normal(size=shape) for shape in ((4, 6), (7, 8), (3, 4))]
    chooser = Chooser(np.repeat([[-9.0], [9], [0], [1]], 3, axis=1), *weights)

    def loss():
        scores = chooser.scores(batch.context, batch.options) + batch.offset
        return -log_softmax(scores, axis=1)[range(4), batch.taken].mean()

    for weight, gradient in zip(weights, chooser.gradients(batch), strict=True):
        before, step = loss(), 1e-7 * rng.normal(size=weight.shape)
        weight += step
        assert loss() - before == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_it_repeats_and_selects_as_its_source_did_and_exports_its_times(source, exported, tmp_path):
    found = json.loads(
        run("model", "evaluate", "humanlike", exported, "--json", "--out", tmp_path / "out").stdout
    )
    played = load(tmp_path / "out")
    theirs = played.trials["stimulus"].isin(source.trials["stimulus"])
    assert sorted(played.trials["stimulus"][theirs]) == sorted(source.trials["stimulus"])
    assert played.trials["stimulus"][~theirs].is_unique
    assert played.trials["usable"][theirs].mean() > 0.95
    for notes in (found["notes"], played.notes):
        assert "holds only trials that ended right" in " ".join(notes)
        assert "played again each trial that ended wrong" in " ".join(notes)
    first = played.episodes["episode"] == 1
    assert played.episodes["duration_s"].isna().equals(first)
    assert 30 < played.episodes["duration_s"].median() < 90
    assert played.episodes["duration_s"].nunique() > 100


def test_no_stimulus_is_in_its_own_fit_and_a_seed_repeats_a_play(own_set, source, monkeypatch):
    fitted_to, fit = [], habits.Examples.fit

    def noting(examples, is_known, rng):
        fitted_to.append(
            {each.item.name for each, known in zip(examples.trials, is_known, strict=True) if known}
        )
        return fit(examples, is_known, rng)

    monkeypatch.setattr(habits.Examples, "fit", noting)
    item = own_set.stimuli[0]
    first, again, other = (
        Imitation(Training(own_set, RULES, seed=seed, imitated=source)).play(own_set, [item] * 5)
        for seed in (1, 1, 2)
    )
    assert len(fitted_to) == 2  # the second play found its habits in the cache
    assert all(len(names) >= 18 and item.name not in names for names in fitted_to)
    assert first.episodes.equals(again.episodes)
    assert first.progress() != other.progress()


def test_a_crowd_takes_its_times_and_is_told_what_is_untested(make_study, serve, exported):
    study = make_study(
        stimulus_set=random_set(["a", "b"], rows=12, cols=10),
        task={"episodes": 5, "glimpses": "vanish"},
        session={"trials": 2, "practice": False},
    )
    options = ["--participants", 2, "--url", serve(study).url, "--observer", "humanlike", "--from", exported]
    found = json.loads(run("simulate", study.folder, *options, "--json").stdout)
    assert (found["episodes"], found["errors"]) == (20, 0)
    assert "other rules (episodes, first_glimpse and glimpses)" in " ".join(found["notes"])
    assert "That the same habits hold for shapes is untested" in " ".join(found["notes"])
    data = load(study.folder)
    assert data.episodes["duration_s"].median() > 12
    assert len(set(data.progress())) == 4


def test_a_plan_needs_no_pilot_with_people(make_study, own_set, exported, monkeypatch):
    monkeypatch.setattr("attention_mnist.analysis.experiments.played_pilot.TRIALS", 1)
    study = make_study(stimulus_set=own_set, task={"episodes": 3}, factor=[PATCH])
    options = ["plan", study.folder, "--effect", 0.5, "--observer", "humanlike", "--from", exported]
    found = json.loads(run(*options, "--json").stdout)
    assert found["participants"] > 2
    assumed = " ".join(found["assumptions"])
    assert "180 complete trials in humanlike" in assumed
    assert "does not predict the effect of a rule" in assumed


def test_it_refuses_no_source_too_small_a_one_and_rules_without_classes(own_set, source, tmp_path):
    for training, problem in (
        (Training(own_set, RULES, data=tmp_path), "needs people's trials to learn from"),
        (Training(own_set, RULES, imitated=source.select(source.trials["trial"] < 50)), "has too few"),
        (Training(own_set, Rules(response="none"), imitated=source), "these rules ask for none"),
    ):
        with pytest.raises(UserError, match=problem):
            Imitation(training)


def test_a_small_check_of_its_likeness_to_people(people, real_data):
    """The full one is benchmarks/humanlike.py. A fifth of the trials needs looser bounds."""
    some = people.select(people.trials["trial"] % 5 == 0)
    found = likeness(
        some, evaluate("humanlike", some, data=real_data, run=Run(controls=False)).played, rounds=15
    )
    assert abs(found["its samples"] - found["people's samples"]) < 0.8
    assert found["largest gap in accuracy, points"] < 15
    assert found["AUC"] < 0.8
