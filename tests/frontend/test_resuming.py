"""Reloads, second tabs, restarts and lost connections all go on from the same step."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from support.player import Player
from support.studies import Clock


def view(player):
    trial = player.stage in ("practice", "trial")
    words = player.view.inner_text(".task" if trial else "main")
    return player.stage, words, trial and (player.position, player.selected, player.pixels().tobytes())


def wait_for_events(scene, page, count):
    deadline = time.monotonic() + 10
    while len(events := scene.rows("events")) < count and time.monotonic() < deadline:
        page.wait_for_timeout(25)
    return sorted(events, key=lambda event: event["reported_at_s"])


def lose_replies(page, name):
    """The server does the step, and the browser never hears of it."""
    page.route(f"**/api/{name}", lambda route: (route.fetch(), route.abort()))


def set_hidden(page, hidden):
    page.evaluate(
        """hidden => {
            Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def test_a_reload_at_every_step_of_a_session(live, page):
    scene = live(session={"trials": 1})
    player = Player(page).open(scene.url)
    trial = [lambda: player.click(60, 70), lambda: player.choose("1", "7")] * 2
    steps = [player.consent, player.advance, *trial, player.advance, player.answer_check, player.advance]
    steps += [*trial, player.advance, lambda: player.press("questionnaire_submit"), player.advance]
    for step in steps:
        step()
        before = view(player)
        assert view(player.reload()) == before

    assert player.code == scene.rows("sessions")[0]["completion_code"]
    assert (len(scene.rows("sessions")), len(scene.rows("clicks")), len(scene.rows("choices"))) == (1, 4, 4)
    for table, times in (
        ("clicks", "duration_s time_to_click_s wait_s"),
        ("choices", "time_to_choose_s wait_s"),
    ):
        assert {row[name] for row in scene.rows(table) for name in times.split()} == {None}


def test_only_times_that_span_a_reload_are_empty(pilot, page):
    scene = pilot()
    player = Player(page).open(scene.url)
    for episode in (1, 2, 3, 4):
        player.click(20 * episode, 100)
        if episode == 2:
            player.reload()
        player.choose("5")

    def known(table, name):
        return [value is not None for value in scene.column(table, name)]

    assert known("clicks", "duration_s") == [False, True, False, True]
    assert known("clicks", "time_to_click_s") == [True] * 4
    assert known("choices", "time_to_choose_s") == [True, False, True, True]
    assert [(event["name"], event["trial_number"]) for event in wait_for_events(scene, page, 1)] == [
        ("reload", 1)
    ]


def test_a_second_tab_joins_and_the_stale_one_catches_up(pilot, page):
    scene = pilot()
    first = Player(page).open(scene.url)
    first.click(50, 50)
    first.choose("2")
    second = Player(page.context.new_page()).open(scene.url)
    assert view(second) == view(first)

    second.click(150, 150)
    first.click(250, 20)
    assert view(first) == view(second)
    second.choose("6")
    set_hidden(page, False)
    first.wait_for_step("click", 3)
    first.click(10, 10)

    assert scene.column("clicks", "col") == [5, 15, 1]
    assert scene.column("clicks", "duration_s") == [None] * 3
    assert len(scene.rows("sessions")) == 1


def test_the_address_alone_resumes_and_an_unknown_token_starts_afresh(pilot, new_page):
    scene = pilot()
    player = Player(new_page()).open(scene.url)
    player.click(50, 50)
    assert view(Player(new_page()).open(player.page.url)) == view(player)
    assert Player(new_page()).open(scene.url + "#token=unknown").position == (1, 1, "click")
    assert player.page.context.cookies() == []


def test_a_link_with_a_query_resumes_its_own_session_and_never_the_last_persons(live, page):
    scene = live()
    player = Player(page).open(scene.url)
    player.consent()
    assert player.open(scene.url + "?person=2").stage == "consent"
    player.consent()
    assert Player(page.context.new_page()).open(scene.url + "?person=2").stage == "instructions"


def test_a_server_restart_in_the_middle_of_a_click(pilot, page):
    scene = pilot()
    player = Player(page).open(scene.url)
    player.click(50, 50)
    player.choose("2")
    scene.server.stop()
    page.mouse.click(*player.on_screen(155, 155))
    expect(page.locator("#connection")).to_contain_text("Reconnecting")
    scene.server.start()
    player.wait_for_step("choose", 2)

    expect(page.locator("#connection")).to_be_empty()
    np.testing.assert_array_equal(player.pixels(), scene.expected_pixels([(5, 5), (15, 15)], ["2"]))


def test_going_offline_is_said_survived_and_recorded(pilot, page):
    scene = pilot(task={"episodes": 3})
    player = Player(page).open(scene.url)
    player.click(50, 50)
    player.select("2")
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_contain_text("Reconnecting")
    player.button("next").click()
    page.wait_for_timeout(500)
    page.context.set_offline(False)
    player.wait_for_step("click", 2)
    player.play_trial("2")

    assert scene.column("choices", "classes") == ["2"] * 3
    (event,) = wait_for_events(scene, page, 1)
    assert (event["name"], event["trial_number"]) == ("offline", 1)
    assert event["duration_s"] >= 0.5


@pytest.mark.parametrize(
    ("fault", "notice"),
    [
        (lambda route: (route.fetch(), route.abort()), "Connection lost"),
        (lambda route: route.fulfill(status=503, json={"error": "unavailable"}), "cannot save"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), "Connection lost"),
        (lambda route: route.fulfill(status=200, body="<h1>Sign in to the Wi-Fi</h1>"), "Connection lost"),
    ],
    ids=["reply lost", "failed write", "proxy error", "captive portal"],
)
def test_a_failed_step_is_visible_and_stored_once(pilot, page, fault, notice):
    scene = pilot()
    player = Player(page).open(scene.url)
    page.route("**/api/click", fault)
    page.mouse.click(*player.on_screen(55, 55))
    expect(page.locator("#connection")).to_contain_text(notice)
    assert player.position == (1, 1, "wait")
    page.unroute_all(behavior="wait")
    player.wait_for_step("choose")
    assert scene.column("clicks", "row") == [5]


def test_a_request_that_hangs_is_sent_again(pilot, page):
    scene = pilot()
    page.clock.install()
    player = Player(page).open(scene.url)
    held = []
    page.route("**/api/click", lambda route: route.continue_() if held else held.append(route))
    with page.expect_request("**/api/click"):
        page.mouse.click(*player.on_screen(55, 55))
    page.clock.fast_forward(3000)
    expect(page.locator("#connection")).to_contain_text("Waiting")
    page.clock.fast_forward(8000)
    player.wait_for_step("choose")
    held[0].abort()
    assert scene.column("clicks", "row") == [5]


def test_a_consent_whose_reply_was_lost_makes_one_session(live, page):
    scene = live()
    player = Player(page).open(scene.url + "?source=poster")
    lose_replies(page, "consent")
    page.check("[name=adult]")
    player.button("consent_agree").click()
    expect(page.locator("#connection")).to_contain_text("Reconnecting")
    player.reload()
    page.unroute_all(behavior="ignoreErrors")
    player.consent()
    assert (player.stage, len(scene.rows("sessions"))) == ("instructions", 1)


def test_waiting_for_the_server_stays_out_of_response_times(pilot, page):
    scene = pilot()
    player = Player(page).open(scene.url)
    page.route(re.compile("/api/(click|choose)"), lambda route: (time.sleep(0.6), route.continue_()))
    for x_px in (50, 150):
        page.wait_for_timeout(200)
        player.click(x_px, 50)
        page.wait_for_timeout(300)
        player.choose("2")

    click, choice = scene.rows("clicks")[1], scene.rows("choices")[0]
    assert min(click["wait_s"], choice["wait_s"]) >= 0.6
    assert click["time_to_click_s"] >= 0.2
    assert choice["time_to_choose_s"] >= 0.3
    # The four parts never overlap, so neither wait can also lie inside a response time.
    parts = choice["wait_s"] + choice["time_to_choose_s"] + click["wait_s"] + click["time_to_click_s"]
    assert parts < click["duration_s"] + 0.005


def test_quality_signals(pilot, page):
    scene = pilot()
    player = Player(page).open(scene.url)
    page.mouse.move(300, 300, steps=10)
    player.click(50, 50)
    player.choose("2")
    set_hidden(page, True)
    page.wait_for_timeout(100)
    set_hidden(page, False)
    x, y = player.on_screen(100, 100)
    player.canvas.dispatch_event("pointerdown", {"clientX": x, "clientY": y, "isPrimary": True})
    player.wait_for_step("choose")

    assert scene.column("clicks", "trusted") == [1, 0]
    first, second = scene.column("clicks", "pointer_moves")
    assert first > 5 > second
    assert scene.column("sessions", "webdriver") == [1]
    (event,) = wait_for_events(scene, page, 1)
    assert (event["name"], event["trial_number"], event["duration_s"] >= 0.1) == ("hidden", 1, True)


def test_the_servers_clock_runs_the_countdown_and_ends_the_trial(live, page):
    clock = Clock()
    scene = live(clock=clock, session={"practice": False}, check=[])
    page.clock.install(time="2001-01-01")
    player = Player(page).open(scene.url).play_session(until="trial")
    clock.now_s += 340
    player.click(50, 50)
    expect(page.locator(".time-left.hurry")).to_have_text(re.compile(r"0:(20|1\d) left"))
    clock.now_s += 21
    page.clock.fast_forward(21_000)

    expect(page.locator("main")).to_contain_text("Time ran out")
    player.advance()
    assert player.position == (2, 1, "click")
    assert scene.column("trials", "status") == ["timed_out", "running"]


def test_a_deadline_missed_while_offline_is_an_interruption(live, page):
    clock = Clock()
    scene = live(clock=clock, session={"practice": False}, check=[])
    Player(page).open(scene.url).play_session(until="trial")
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_contain_text("Reconnecting")
    clock.now_s += 400
    page.context.set_offline(False)

    expect(page.locator("main")).to_contain_text("interrupted this image")
    assert scene.column("trials", "status") == ["interrupted"]
