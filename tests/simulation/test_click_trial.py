"""Simulated participants under each of the rules, over real HTTP."""

import random

import numpy as np
import pytest
from PIL import Image

from attention_mnist.analysis import load
from attention_mnist.core.stimuli.folder import build_folder_set
from attention_mnist.core.task import view_of
from attention_mnist.core.task.steps import Progress
from attention_mnist.simulation.crowd import Crowd, simulate
from attention_mnist.simulation.observers import Careless
from support.pictures import photo_set, photograph, picture_study

SHORT = {"trials": 2, "practice": False}


@pytest.fixture
def collect(serve):
    def run(study, participants=2, make_observer=None, **crowd):
        result = simulate(
            study.folder, Crowd(participants, **crowd), url=serve(study).url, make_observer=make_observer
        )
        assert (result.errors, result.first_error) == (0, None)
        return result, load(study.folder)

    return run


def test_free_viewing_reports_a_whole_time_limit_without_waiting_for_it(make_study, collect):
    study = picture_study(make_study, task={"limit": "time", "viewing_s": 20}, session={"trials": 2})

    result, data = collect(study)

    paths = data.scanpaths()
    assert result.finished == 2 and result.episodes == len(paths) and data.trials["usable"].all()
    assert paths.groupby("trial")["time_s"].max().between(15, 20).all()
    assert paths.groupby("trial")["time_s"].is_monotonic_increasing.all()


@pytest.mark.parametrize("ending", ["all_episodes", "when_sure"])
def test_descriptions_are_typed_and_rated(make_study, collect, ending):
    task = {"response": "description", "least_characters": 60, "confidence_levels": 3, "ending": ending}
    study = picture_study(make_study, task=task | {"episodes": 5}, session=SHORT)

    _, data = collect(study, 4, careless=0.25)

    assert len(data.trials) == 8 and data.trials["confidence"].between(1, 3).all()
    assert (data.trials["clicks"] == 5).all() == (ending == "all_episodes")


def test_digits_end_when_sure_in_every_condition(make_study, collect):
    levels = {
        "vanishing": {"glimpses": "vanish", "aperture": "round", "patch_cells": 9},
        "timed": {"limit": "time", "viewing_s": 3, "background": "none"},
    }
    study = make_study(
        task={"ending": "when_sure", "confidence_levels": 5},
        session={"trials": 4, "practice": False},
        factor=[{"name": "view", "vary": "within", "levels": levels}],
    )

    _, data = collect(study, 4)

    vanishing = data.trials[data.trials["view"] == "vanishing"]
    assert data.trials["view"].value_counts().tolist() == [8, 8] and data.trials["confidence"].notna().all()
    assert vanishing["sure"].any() and vanishing["clicks"].mean() < 11


def test_pictures_are_told_apart_by_their_colours(make_study, collect, tmp_path):
    for number in range(8):
        pixels = photograph(number) // 2
        pixels[..., 2 * (number % 2)] += 120
        (folder := tmp_path / "own" / ("red", "blue")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    built = build_folder_set(tmp_path / "own")
    study = picture_study(make_study, classes=True, stimulus_set=built, task={"episodes": 2}, session=SHORT)

    assert collect(study, 3)[1].trials["correct"].all()


@pytest.mark.parametrize("background", ["blur", "class_mean"])
def test_an_observer_sees_what_the_rules_show(make_study, collect, background):
    pictures, views = photo_set(1, ("cat", "dog")), []
    task = {"episodes": 3, "background": background, "glimpses": "vanish", "blur_sigma_px": 8}
    study = picture_study(make_study, classes=True, stimulus_set=pictures, task=task, session=SHORT)

    class Watching(Careless):
        def choose(self, view):
            views.append(view)
            return ["dog"]

    collect(study, 1, lambda board, rules: Watching(random.Random(0)))

    assert len(views) == 6
    for view in views:
        item = next(each for each in pictures.stimuli if each.width_px == view.board.cols)
        shown = view_of(study.settings.task, view.board, item.image, Progress(view.clicks, view.choices))
        np.testing.assert_array_equal(view.revealed, shown.revealed)
        np.testing.assert_array_equal(view.canvas[view.revealed], item.image[view.revealed])
        assert np.abs(view.canvas.astype(int) - shown.canvas).max() <= 2


def test_leavers_leave_even_if_their_trials_are_short(make_study, collect):
    study = picture_study(make_study, task={"ending": "when_sure", "episodes": 50}, session=SHORT)

    assert collect(study, 6, dropout=1, careless=1)[0].dropped_out == 6
