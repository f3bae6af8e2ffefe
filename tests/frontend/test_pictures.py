"""Full-size pictures, timed viewing, descriptions and ratings on the page."""

import numpy as np
import pytest
from playwright.sync_api import expect

from support.accessibility import SMALL_WINDOW, audit
from support.glimpses import assert_on_screen, assert_painted, decoded, inside
from support.pictures import FREE_VIEWING, photo_set
from support.player import Player
from support.scenes import PHONE, noise_set
from support.studies import Clock, Roster, pass_time

# Long enough for a busy machine. The tests move the page's clock themselves.
TIMED = FREE_VIEWING | {"limit": "time", "viewing_s": 300}
PHOTOS = photo_set(2, sizes=[(480, 300)])


def stored_cells(scene):
    return [(click["row"], click["col"]) for click in scene.rows("clicks")]


@pytest.mark.parametrize("touch", [False, True])
def test_the_painted_pixels_are_the_expected_ones(pilot, new_page, touch):
    rules = FREE_VIEWING | {"episodes": 3, "glimpses": "stay" if touch else "vanish"}
    scene = pilot(stimulus_set=PHOTOS, task=rules)
    page = new_page(**PHONE) if touch else new_page()
    player = Player(page).open(scene.url)
    image, aimed = scene.item.image, [(3, 4), (150, 200), (295, 470)]
    assert_painted(player.colours(), image, [])
    for row, col in aimed:
        player.click(col + 0.5, row + 0.5, touch=touch)
        cells = stored_cells(scene) if touch else stored_cells(scene)[-1:]
        assert_painted(player.colours(), image, cells)
    assert_painted(player.reload().colours(), image, cells)

    box = player.canvas.bounding_box()
    assert (box["width"] < 340) if touch else (box["width"], box["height"]) == (480, 300)
    assert np.abs(np.subtract(stored_cells(scene), aimed)).max() <= 480 / box["width"]
    assert scene.column("clicks", "shown_width_px") == pytest.approx([box["width"]] * 3)
    assert_on_screen(decoded(player.canvas.screenshot()), player.colours(), cells)
    player.press("next")
    assert scene.column("trials", "status") == ["complete"]


def test_quick_clicks_during_a_slow_reply_are_kept_in_order_even_once_time_is_up(pilot, page):
    scene = pilot(stimulus_set=PHOTOS, task=TIMED, clock=Clock())
    page.clock.install()
    player = Player(page).open(scene.url)
    held = []
    page.route("**/api/click", lambda route: held.append(route))
    points = [(400 - 40 * number, 20 + 30 * number) for number in range(8)]
    for number, point in enumerate(points):
        if number == 6:
            page.clock.fast_forward(280_000)
        page.mouse.click(*player.on_screen(point[0] + 0.5, point[1] + 0.5))
    page.clock.fast_forward(21_000)
    pass_time(scene.study, 305)
    player.wait_for_step("wait")
    assert not player.colours().any() and scene.rows("clicks") == []
    page.mouse.click(*player.on_screen(5, 5))  # too late

    page.unroute("**/api/click")  # lets them through
    player.wait("rest")
    assert np.abs(np.subtract(stored_cells(scene), np.fliplr(points))).max() <= 1
    times_s = scene.column("clicks", "time_s")
    assert times_s == sorted(times_s) and times_s[5] < 20 and 280 < times_s[6] < 300
    assert scene.column("closings", "viewed_s") == [300]


def test_clicks_that_revealed_nothing_offline_are_paid_but_make_no_map(live, page):
    session = {"practice": False, "trials": 2}
    scene = live(stimulus_set=PHOTOS, task=TIMED | {"ending": "when_sure"}, session=session, check=[])
    player = Player(page).open(scene.url).play_session(until="trial")
    page.context.set_offline(True)
    for x_px in (50, 150):
        page.mouse.click(*player.on_screen(x_px, 50))
    player.button("next").click()
    expect(page.locator("#connection")).to_contain_text("Connection lost")
    page.context.set_offline(False)
    assert "interrupted this image" in player.wait("rest").view.inner_text("main")
    player.advance()
    player.click(50, 50)
    player.press("next")
    assert scene.column("trials", "status") == ["interrupted", "complete"]
    assert (len(scene.rows("clicks")), scene.column("sessions", "trials_finished")) == (3, [2])


def test_time_starts_at_the_first_paint_and_a_reload_gives_no_more(pilot, page):
    scene = pilot(stimulus_set=PHOTOS, task=TIMED, clock=Clock())

    def slowly(route):
        pass_time(scene.study, 40)
        route.continue_()

    page.route("**/api/background.png", slowly, times=1)
    with page.expect_response("**/api/begin"):
        player = Player(page).open(scene.url)
    (trial,) = scene.rows("trials")
    assert trial["painted_at_s"] - trial["started_at_s"] == 40
    pass_time(scene.study, 200)
    player.reload().click(50, 50)
    expect(page.locator(".time-left")).to_contain_text("1:")
    assert 200 <= scene.column("clicks", "time_s")[0] < 240
    pass_time(scene.study, 102)
    page.reload()
    player.wait("rest")
    assert scene.column("trials", "status") == ["complete"]


def test_describing_and_rating_by_keyboard_on_a_phone(live, new_page):
    rules = FREE_VIEWING | {"response": "description", "ending": "when_sure", "confidence_levels": 11}
    session = {"practice": False, "trials": 1}
    scene = live(stimulus_set=PHOTOS, task=rules, session=session, check=[])
    page = new_page(**SMALL_WINDOW)
    player = Player(page).open(scene.url).play_session(until="instructions")
    instructions = page.inner_text("main")
    assert "at least 20 characters" in instructions and "from 1 to 11" in instructions
    assert "bonus" not in instructions and "Your score" not in instructions
    audit(page)
    player.advance()
    for key in ["Shift+ArrowLeft", "ArrowUp", "Enter", "Tab"]:
        page.keyboard.press(key)
    page.keyboard.type("Too <b>short")
    player.wait_for_step("click", 2)
    player.button("next").dispatch_event("click")
    player.reload()
    expect(page.locator("#description-length")).to_have_text("12 of at least 20 characters")
    page.locator("textarea").press_sequentially("and now long enough: ")
    audit(page)
    words = page.input_value("textarea").strip()
    for key in ["Tab", "Enter"]:
        page.keyboard.press(key)
    player.wait_for_step("rate")
    page.keyboard.type("10")
    audit(page)
    assert page.locator(".task").bounding_box()["height"] < 530
    page.keyboard.press("Enter")
    player.wait("rest")
    assert stored_cells(scene) == [(150 - 13, 240 - 61)]
    (closing,) = scene.rows("closings")
    assert (closing["description"], closing["confidence"]) == (words, 10) and "<b>" in words
    last_page = player.play_session().view.inner_text("main")
    assert "Pay" in last_page and "Bonus" not in last_page and "Points" not in last_page


def test_a_final_answer_on_a_grid_with_round_glimpses_that_vanish(pilot, new_page):
    rules = {"ending": "when_sure", "glimpses": "vanish", "background": "none", "aperture": "round"}
    scene = pilot(stimulus_set=noise_set("ab"), task=rules)
    page = new_page(**SMALL_WINDOW)
    player = Player(page).open(scene.url)
    player.click(55, 55)
    player.choose(scene.item.label)
    player.click(205, 105)
    expected = scene.item.image * inside((25, 27), [(10, 20)], 2)
    np.testing.assert_array_equal(player.reload().pixels()[::10, ::10], expected)
    assert page.get_attribute(".revealed", "d").count("M") == 20  # sides of cells around it
    audit(page)
    page.keyboard.press("Shift+Enter")
    expect(player.wait("rest").view.locator(".by-episode p")).to_contain_text("10, for +10")
    assert scene.column("trials", "score") == [12]


def test_a_class_mean_behind_a_picture_follows_the_choice(pilot, page):
    scene = pilot(stimulus_set=photo_set(1, "ab"), task={"episodes": 2})
    player = Player(page).open(scene.url)
    player.click(50, 50)
    before = player.colours()
    player.choose("b")
    token = scene.rows("sessions")[0]["token"]
    served = page.request.get(
        scene.server.url + "/api/canvas.png", headers={"Authorization": f"Bearer {token}"}
    )
    assert abs(player.colours().astype(int) - decoded(served.body())).max() <= 3
    assert abs(player.colours().astype(int) - before).max() > 10
    player.play_trial()
    assert "The answer was" in page.inner_text("main") and page.locator("canvas").count() == 0


def test_a_window_that_is_too_small_is_turned_away_before_consent(live, new_page):
    scene = live(session={"least_window_width_px": 800, "least_window_height_px": 500})
    page = new_page(**SMALL_WINDOW)
    player = Player(page).open(scene.url)
    assert player.stage == "window" and "800 pixels wide, and this one is 360" in page.inner_text("main")
    audit(page)
    page.set_viewport_size({"width": 800, "height": 500})
    player.wait("consent")
    page.set_viewport_size({"width": 800, "height": 499})
    player.consent()
    assert (player.stage, scene.rows("sessions")) == ("window", [])


def test_on_a_phone_no_button_covers_a_change_of_rules(live, new_page):
    levels = {"plain": {}, "other": {"glimpses": "vanish", "patch_cells": 7, "ending": "when_sure"}}
    factor = {"name": "memory", "vary": "within", "levels": levels}
    scene = live(recruiter=Roster(), factor=[factor], session={"practice": False}, check=[])
    page = new_page(**SMALL_WINDOW)
    Player(page).open(scene.url + "?worker=W1").play_session(until="trial").play_trial()
    expect(page.locator(".change")).to_be_in_viewport(ratio=0.99)
    page.evaluate("scrollTo(0, 0)")
    notice, button = (page.locator(each).bounding_box() for each in (".change", ".primary"))
    assert notice["y"] + notice["height"] <= button["y"]


def test_a_change_of_rules_is_announced_and_its_wording_used(live, new_page):
    levels = {
        "plain": {"text": {"prompt_click": "Look"}},
        "fleeting": {"glimpses": "vanish", "text": {"prompt_click": "Glance"}},
    }
    factor = {"name": "memory", "vary": "within", "levels": levels}
    scene = live(recruiter=Roster(), factor=[factor], session={"practice": False}, check=[])
    page = new_page(**SMALL_WINDOW)
    player = Player(page).open(scene.url + "?worker=W1&preview")
    assert "uncover hidden images" in page.inner_text("main") and page.locator("canvas").count() == 0
    player.open(scene.url + "?worker=W1").play_session(until="instructions")
    assert "Some of them change later" in page.inner_text("main") and page.locator("canvas").count() == 2
    player.advance()
    prompts = [page.inner_text(".prompt .due")]
    player.play_trial()
    expect(page.locator(".change:focus")).to_contain_text("vanishes" if prompts == ["Look"] else "stay")
    audit(page)
    player.advance()
    assert {*prompts, page.inner_text(".prompt .due")} == {"Look", "Glance"}


def test_a_tall_picture_leaves_its_whole_trial_in_view(pilot, new_page):
    scene = pilot(stimulus_set=photo_set(2, sizes=[(300, 900)]), task=TIMED)
    page = new_page(viewport={"width": 1280, "height": 720})
    Player(page).open(scene.url)
    box = page.locator(".task").bounding_box()
    assert 710 < box["y"] + box["height"] <= 720
