"""Models under an experiment's conditions, under each rule, and on full-size pictures."""

import json
from dataclasses import replace

import numpy as np
import pytest

from attention_mnist.analysis import load
from attention_mnist.analysis.models.evaluation import evaluate, evaluate_conditions
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.registry import observer_maker
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Rules, play
from support.analysis import run, steps
from support.pictures import picture_study
from support.studies import few_stimuli
from support.viewing import view_session

PATCH = {
    "name": "patch",
    "vary": "between",
    "levels": {"small": {"patch_cells": 3}, "large": {"patch_cells": 9}},
}


@pytest.fixture
def experiment(make_study, digits):
    task = {"episodes": 3, "ending": "when_sure"}
    return make_study(stimulus_set=few_stimuli(digits, 6), task=task, session={"trials": 4}, factor=[PATCH])


def test_an_observer_plays_each_condition_under_its_rules(experiment, tmp_path):
    found = json.loads(
        run("model", "evaluate", "baseline", experiment.folder, "--json", "--out", tmp_path / "out").stdout
    )
    assert "samples_to_recognise" not in found
    assert [(each["condition"], each["trials_played"]) for each in found["conditions"]] == [
        ("patch=small", 6),
        ("patch=large", 6),
    ]
    parts = load(tmp_path / "out").parts()
    assert [(each.levels, each.rules.patch_cells) for each in parts] == [
        ({"patch": "small"}, 3),
        ({"patch": "large"}, 9),
    ]


def test_peoples_wrong_answers_count_and_a_condition_without_people_is_still_played(experiment):
    view_session(experiment, experiment.open_batch("live", 2), right=False)
    done, other = evaluate_conditions("baseline", experiment.folder)
    assert (done.summary()["source_correct"], done.summary()["source_trials"], other.people) == (0, 4, None)
    assert evaluate("baseline", experiment.folder, condition=other.condition).condition == other.condition
    with pytest.raises(UserError, match="several conditions"):
        evaluate("baseline", experiment.folder)
    with pytest.raises(UserError, match=r"no condition 'patch=tiny'\. It has patch="):
        evaluate("baseline", experiment.folder, condition="patch=tiny")


@pytest.mark.parametrize("name", ["baseline", "ideal"])
def test_built_in_observers_remember_and_commit(own_set, name):
    rules = Rules(episodes=5, aperture="round")
    observer = observer_maker(name, own_set, rules)()

    def trials(**changed):
        return [
            play(observer, replace(rules, **changed), own_set.board, each.image)
            for each in own_set.stimuli[::12]
        ]

    whole, sure = trials(), trials(ending="when_sure")
    assert trials(glimpses="vanish") == whole
    assert any(each.stopped and len(each.clicks) < 5 for each in sure)
    assert all(
        long.choices[: len(short.choices)] == short.choices for long, short in zip(whole, sure, strict=True)
    )


def test_a_predictor_is_shown_the_glimpses_that_have_vanished(own_set):
    trial = PersonsTrial(
        own_set.board, Rules(glimpses="vanish"), own_set.stimuli[0], steps([(5, 5), (15, 15)], "01")
    )
    assert [step.view.revealed.sum() for step in trial.choices()] == [25, 50]


class Brightest:
    def click(self, view):
        return np.unravel_index(view.canvas.sum(axis=2).argmax(), view.revealed.shape)

    def choose(self, view):
        return view.board.classes[:1]


def test_only_an_observer_of_ones_own_plays_pictures(make_study):
    study = picture_study(make_study, task={"limit": "time", "episodes": 2})
    with pytest.raises(
        UserError, match="ideal works on grids of grey cells, and photos is a set of full-size"
    ):
        evaluate("ideal", study.folder)
    found = evaluate(Brightest, study.folder)
    assert found.played.trials["usable"].all()
    assert list(found.figures.index) == ["area_seen"]
    assert found.notes == ["Brightest has no clock, and gets 2 clicks in place of 10 s."]
    recognition = picture_study(make_study, classes=("cat", "dog"), task={"episodes": 2})
    assert evaluate(Brightest, recognition.folder).summary()["correct"] == 0.5
