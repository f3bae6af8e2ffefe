"""A whole session, the dashboard and the report in Firefox and WebKit. One file, so each starts once."""

import base64
import json
import random
from types import SimpleNamespace

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from werkzeug import Response

from attention_mnist.analysis import load, write_report
from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.core.settings.model import default_texts
from attention_mnist.server.app import create_app
from attention_mnist.server.dashboard.logins import login_link
from support.glimpses import assert_on_screen, assert_painted
from support.pictures import photo_set, picture_study
from support.scenes import Scene, enlarged
from support.studies import Person

TEXTS = default_texts()
EPISODES = 3
QUESTIONS = [
    {"id": "hand", "question": "Which hand?", "options": ["Left", "Right"]},
    {"id": "hours", "question": "Hours of sleep?", "type": "number"},
]


@pytest.fixture
def scene(make_study, host):
    study = make_study(task={"episodes": EPISODES}, session={"trials": 2}, questionnaire=QUESTIONS)
    server = SimpleNamespace(url=host(create_app(study, recruiters_for(study))))
    return Scene(study, server, study.open_batch("live", 10))


def click_cell(visitor, row, col):
    canvas = visitor.find(".task[data-step=click] canvas")

    def is_taken():  # a fresh canvas ignores what may be the second half of a double click
        visitor.click_at(canvas, (col + 0.5) / 27, (row + 0.5) / 25)
        return visitor.find(".task").get_attribute("data-step") != "click"

    visitor.until(is_taken, "the canvas took no click")
    visitor.find(".task[data-step=choose]")


def play_trial(visitor, scene, dice, *, by_keys=False, reloading=False):
    """Checks the canvas at every step, and gives each episode's row, column and classes."""
    cells, choices = [], [[]]

    def check_canvas():
        expected = scene.expected_pixels(cells, choices[-1])
        np.testing.assert_array_equal(visitor.pixels(".task canvas"), expected)

    for episode in range(1, EPISODES + 1):
        visitor.find(f".task[data-step=click][data-episode='{episode}']")
        check_canvas()
        cells.append((dice.randrange(25), dice.randrange(27)))
        click_cell(visitor, *cells[-1])
        if reloading and episode == 2:
            visitor.driver.refresh()
            visitor.find(".task[data-step=choose]")
        check_canvas()
        choices.append(sorted({scene.item.label, *dice.sample("0123456789", EPISODES - episode)}))
        changed = sorted(set(choices[-2]) ^ set(choices[-1]))
        if by_keys:
            ActionChains(visitor.driver).send_keys(*changed, Keys.ENTER).perform()
        else:
            for words in (*changed, TEXTS["next"]):
                visitor.press(words)
    visitor.find("main[data-stage=rest]")
    return [(*cell, choice) for cell, choice in zip(cells, choices[1:], strict=True)]


def test_a_whole_session_is_stored_as_it_was_done(visitor, scene):
    dice = random.Random(1)
    visitor.driver.get(scene.url)
    for key in ("consent_adult", "consent_agree", "start_practice"):
        visitor.press(TEXTS[key])
    play_trial(visitor, scene, dice)
    np.testing.assert_array_equal(visitor.pixels(".picture canvas"), enlarged(scene.item.image))
    visitor.press(TEXTS["continue"])
    for question in scene.study.settings.check:
        visitor.press(question.answer)
    visitor.press(TEXTS["check_submit"])

    visitor.press(TEXTS["start_trials"])
    done = play_trial(visitor, scene, dice, reloading=True)
    visitor.press(TEXTS["next_trial"])
    done += play_trial(visitor, scene, dice, by_keys=True)
    visitor.press(TEXTS["continue"])

    visitor.press("Left")
    visitor.type("Hours of sleep?", "7,5")
    visitor.type(TEXTS["feedback"], "Très bien")
    visitor.press(TEXTS["questionnaire_submit"])
    visitor.press(TEXTS["debrief_continue"])
    code = visitor.find("#code").get_attribute("value")

    (session,) = scene.rows("sessions")
    assert (session["outcome"], session["completion_code"]) == ("finished", code)
    assert (json.loads(session["answers"]), session["feedback"]) == (
        {"hand": "Left", "hours": 7.5},
        "Très bien",
    )
    episodes = load(scene.study.folder).episodes
    assert [(each.row, each.col, each.classes.split("|")) for each in episodes.itertuples()] == done
    assert set(episodes["pointer"]) == {"mouse"}
    assert (episodes["duration_s"].dropna() > 0).tolist() == [
        True
    ] * 3  # none for first clicks and the reload


@pytest.mark.parametrize("narrow", [False, True])
def test_the_painted_pixels_of_a_picture_are_the_expected_ones(visitor, make_study, host, request, narrow):
    rules = {"episodes": 3, "glimpses": "stay" if narrow else "vanish", "limit": "time", "viewing_s": 300}
    study = picture_study(make_study, stimulus_set=photo_set(1, sizes=[(640, 300)]), task=rules)
    server = SimpleNamespace(url=host(create_app(study, recruiters_for(study))))
    scene = Scene(study, server, study.open_batch("pilot", 1, trials_only=True))
    if narrow:  # or as near to a phone's width as this browser lets its window get
        visitor.driver.set_window_size(360, 700)
        request.addfinalizer(lambda: visitor.driver.set_window_size(1100, 900))
        visitor.until(lambda: visitor.run("return innerWidth") <= 600, "the window stayed wide")
    visitor.driver.get(scene.url)
    canvas, image = visitor.find(".task[data-step=click] canvas"), scene.item.image
    aimed = [(10, 10), (150, 300), (290, 630)]
    for episode, (row, col) in enumerate(aimed, 2):
        visitor.click_at(canvas, col / 640, row / 300)
        visitor.find(f".task[data-episode='{episode}']")
        stored = [(click["row"], click["col"]) for click in scene.rows("clicks")]
        cells = stored if narrow else stored[-1:]
        assert_painted(visitor.colours("canvas"), image, cells)
    assert_on_screen(visitor.screenshot(canvas), visitor.colours("canvas"), cells)
    [width_px] = set(scene.column("clicks", "shown_width_px"))
    assert width_px < 600 if narrow else width_px == 640
    assert np.abs(np.subtract(stored, aimed)).max() <= 2 * 640 / width_px
    visitor.driver.refresh()
    visitor.find(".task[data-step=click]")
    assert_painted(visitor.colours("canvas"), image, cells)


def test_every_page_of_the_dashboard_and_a_replay(visitor, scene):
    Person(scene.study, scene.batch).finish()
    person = Person(scene.study, scene.batch).go_to("trial")
    seen = [person.state["trial"]["canvas"]]
    for cell, choice in [((0, 0), ["1"]), ((12, 14), ["4", "9"])]:
        seen += [person.click(*cell)["trial"]["canvas"], person.choose(*choice)["trial"]["canvas"]]

    visitor.driver.get(login_link(scene.study, scene.server.url))
    visitor.press("Sign in")
    visitor.see("Overview", "h1")
    tabs = visitor.texts("nav[aria-label=Views] a")
    assert len(tabs) >= 6
    for tab in reversed(tabs):
        visitor.press(tab)
        visitor.see(tab, "h1")
        assert visitor.all_images_load() and visitor.fits_the_window(), tab

    visitor.find("#under-way a").click()
    visitor.see("Before the first click", ".frames figcaption")
    visitor.find("#step[aria-valuetext]")  # the script has started
    for canvas in seen:
        assert visitor.pixels(".frames figure:not([hidden]) img").tobytes() == base64.b64decode(canvas)
        visitor.press("Forward")
    person.click(5, 5)
    visitor.see("5, 5", ".episodes")  # the page updates by itself
    visitor.press("Play")
    visitor.see("Episode 3: clicked", ".frames figcaption")

    visitor.find("#trial a").click()
    visitor.see(person.trial["stimulus"], "h1")
    assert visitor.all_images_load()
    visitor.press("Sign out")
    visitor.see("attention-mnist dashboard STUDY")


def test_the_report(visitor, scene, host, tmp_path):
    Person(scene.study, scene.batch).finish()
    write_report([load(scene.study.folder)], tmp_path / "report.html")
    visitor.driver.get(host(Response((tmp_path / "report.html").read_bytes(), mimetype="text/html")))
    assert visitor.all_images_load() and visitor.fits_the_window()
    visitor.press("Table by episode")
    visitor.see("Exactly right", "details[open] th")
    visitor.press("Play")
    visitor.see(f"Episode {EPISODES}", ".replay p")


def test_a_script_error_would_be_noticed(visitor, host):
    page = "<head></head><img src=gone.png><script>Promise.reject('late'); early()</script>"
    visitor.driver.get(host(Response(page, mimetype="text/html")))
    visitor.until(lambda: len(visitor.run("return pageErrors()")) == 3, "an error went unnoticed")
    errors = " ".join(visitor.run("return pageErrors()"))
    assert "early" in errors and "late" in errors
    visitor.run("sessionStorage.clear()")
