"""Results and replays of picture studies, experiments and the rules that they bring."""

import html
import io
import re

import numpy as np
import pytest
from PIL import Image

from attention_mnist.analysis import analyze, load, measure
from attention_mnist.core.task import Cell, Progress, Rules, view_of
from attention_mnist.server.dashboard import picture_results
from attention_mnist.server.dashboard.click_results import results_of
from support.pictures import picture_study
from support.researcher import Researcher
from support.studies import api_client
from support.viewers import DESCRIPTION, Viewer

PATCHES = {"name": "patch", "vary": "within", "levels": {"small": {"patch_cells": 3}, "large": {}}}


def addresses(page, part):
    return [html.unescape(each) for each in re.findall(rf'src="([^"]*/{part}/[^"]*)"', page)]


def test_maps_and_the_curve_are_those_of_analyze(make_study, database_setting, monkeypatch):
    settings = {"session": {"trials": 4}, "server": {"database": database_setting}}
    study = picture_study(make_study, task={"limit": "time", "first_glimpse": "fixed"}, **settings)
    batch, researcher = study.open_batch("live", 5), Researcher(study)
    for seed, clicks in enumerate([3, 4, 1]):
        Viewer(study, batch, seed, clicks).finish()
    page, [part] = researcher.read("results"), analyze(study.folder).maps.parts
    assert "photos: 8 usable trials" in page
    assert "0.png 2 viewers, 5 clicks" in page
    assert part.advice in page
    assert "true class" not in page
    assert "5 clicks in 2 usable trials" in researcher.read("stimuli/1")
    assert "The viewing time ran out after 3 clicks." in researcher.read("sessions/1")
    monkeypatch.setattr(picture_results, "MAPS_PER_PAGE", 3)
    assert re.findall(r"\d\.png|Next", researcher.read("results")) == ["0.png", "1.png", "2.png", "Next"]
    assert re.findall(r"\d\.png|Next", researcher.read("results", page=2)) == ["3.png"]
    researcher.post("sessions/1/exclude", reason="test")
    assert "0.png 1 viewer, 3 clicks" in researcher.read("results")


@pytest.mark.parametrize("glimpses", ["stay", "vanish"])
def test_a_replay_shows_what_was_shown(make_study, glimpses):
    task = {"episodes": 2, "glimpses": glimpses, "response": "description", "confidence_levels": 5}
    study = picture_study(make_study, task=task, session={"trials": 1})
    viewer, researcher = Viewer(study, study.open_batch("live", 1)), Researcher(study)
    viewer.places = lambda trial: [(10, 20), (90, 100)]
    viewer.finish()
    page, trial = researcher.get("sessions/1").text, viewer.trial
    assert "They rated their confidence 2 of 5." in page
    for each in (page, researcher.get(f"stimuli/{trial['stimulus_id']}").text):
        assert html.escape(DESCRIPTION) in each
    [pictures], frames = study.sets, addresses(page, "frames")
    board, image = pictures.board_of(trial["stimulus"]), pictures.by_name[trial["stimulus"]].image
    clicks = (Cell(20, 10), Cell(100, 90))
    views = [view_of(Rules.from_json(trial["rules"]), board, image, Progress(clicks[:n])) for n in range(3)]
    for step, address in enumerate(frames):
        frame = np.asarray(Image.open(io.BytesIO(researcher.client.get(address).content)), dtype=float)
        assert np.argmin([np.abs(frame - view.canvas).mean() for view in views]) == step
    thumbnail = addresses(page, "sets")[0]
    assert researcher.client.get(thumbnail).headers["Content-Type"] == "image/jpeg"
    assert {api_client(study).get(each).status_code for each in (frames[2], thumbnail)} == {401}
    absent = ["sets/9/120", "sets/1/120", "sessions/1/frames/1/3", "sessions/1/frames/7/0"]
    assert {researcher.get(each).status_code for each in absent} == {404}
    viewer.do("withdraw")
    assert researcher.client.get(frames[2]).status_code == 404


@pytest.mark.parametrize("classes", [(), ("cat", "dog")])
def test_only_what_applies_to_pictures_is_said_and_offered(make_study, classes):
    sizes = {"name": "size", "vary": "between", "levels": {"small": {"radius_px": 9}, "large": {}}}
    settings = {"task": {"episodes": 2}, "session": {"trials": 1}, "factor": [sizes]}
    study = picture_study(make_study, classes=classes, **settings)
    Viewer(study, study.open_batch("live", 2)).finish()
    researcher = Researcher(study)
    assert ("wrong last choice" in researcher.read()) == bool(classes)
    assert "Parquet" in researcher.read("export") and "JSON" not in researcher.read("export")


def test_conditions_stay_apart_and_count_wrong_answers(make_study, database_setting):
    task, server = {"episodes": 3, "ending": "when_sure"}, {"database": database_setting}
    study = make_study(task=task, factor=[PATCHES], session={"trials": 2}, server=server)
    batch, researcher = study.open_batch("live", 2), Researcher(study)
    Viewer(study, batch, clicks=2).finish()
    Viewer(study, batch, clicks=1).finish(right=False)
    page = researcher.read("results")
    assert re.findall(r"patch: (\w+)\): 1 usable trial Of 2 complete trials, 50%", page) == ["small", "large"]
    assert "Here patch_cells = 3" in page
    assert "JSON" in researcher.read("export")
    assert researcher.get("results").text.count("Accuracy by episode: 50%, 50%, 50%") == 2
    assert "They chose to end the looking after 2 clicks." in researcher.read("sessions/1")
    with study.database.read() as tx:
        tallies = results_of(study, tx, "live")
    for tally, part in zip(tallies, load(study.folder).parts(), strict=True):
        assert np.array_equal(tally.clicks, measure(part).click_maps().sum(axis=1))
