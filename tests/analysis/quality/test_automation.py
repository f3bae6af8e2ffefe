"""Signs of automation, from real Chromium driving the participant's page."""

import os

import pytest

from attention_mnist.analysis.quality.stored import refresh_flags
from support.player import Player

SESSIONS = int(os.environ.get("SCRIPTED_SESSIONS", 2))
HIDE_WEBDRIVER = "Object.defineProperty(Navigator.prototype, 'webdriver', {get: () => false})"
POINTS = [(135, 60), (90, 120), (170, 90), (120, 180), (160, 140), (100, 70), (150, 200), (110, 140)]


def explanations(study):
    refresh_flags(study)
    with study.database.read() as tx:
        return [text for (text,) in tx.tuples("SELECT explanation FROM flags WHERE flag = 'automation'")]


def test_a_plain_scripted_browser_is_flagged_every_time(make_study, serve, page):
    study = make_study(session={"trials": 1}, task={"episodes": 1})
    url = serve(study).url
    for _ in range(SESSIONS):
        Player(page).open(url + study.open_batch("simulated", 1, trials_only=True).path).play_trial()
    assert explanations(study) == ["The browser said that software controls it."] * SESSIONS


def jump(player, point):
    player.click(*point)


def dispatch(player, point):
    x, y = player.on_screen(*point)
    player.canvas.dispatch_event("pointerdown", {"isPrimary": True, "button": 0, "clientX": x, "clientY": y})


def glide(player, point):
    player.page.mouse.move(*player.on_screen(*point), steps=6)
    player.click(*point)


@pytest.mark.parametrize(
    ("click", "episodes", "sign"),
    [
        (jump, 8, "The mouse reached 7 of 7 new places without travelling there."),
        (dispatch, 2, "The browser said that a script made 2 of 2 clicks."),
        (glide, 8, None),  # which is also how a careful script passes
    ],
)
def test_with_the_webdriver_flag_hidden(make_study, serve, page, click, episodes, sign):
    study = make_study(session={"trials": 1}, task={"episodes": episodes})
    page.add_init_script(HIDE_WEBDRIVER)
    player = Player(page).open(serve(study).url + study.open_batch("simulated", 1, trials_only=True).path)
    for point in POINTS[:episodes]:
        player.wait_for_step("click")
        click(player, point)
        player.wait_for_step("choose")
        player.choose("3")
    assert [sign in text for text in explanations(study)] == ([True] if sign else [])
