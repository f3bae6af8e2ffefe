"""The task page: what it draws, and where clicks land."""

import io
import string

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from support.player import Player
from support.scenes import PHONE, enlarged, noise_set

WORDS = ["ankle boot", "apple", "猫", "قطة صغيرة", "<b>bold</b>", "Ёж", "x" * 60]
CLOTHES = ["Hemd", "Hose", "Mütze", "Schuh", "Socke"]


def stored_cells(scene):
    return [(click["row"], click["col"]) for click in scene.rows("clicks")]


@pytest.mark.parametrize(
    ("options", "touch"),
    [
        ({"device_scale_factor": 1}, False),
        ({"device_scale_factor": 1.5, "viewport": {"width": 801, "height": 701}}, False),
        ({"device_scale_factor": 3}, False),
        (PHONE, True),
        ({**PHONE, "viewport": {"width": 240, "height": 560}}, True),
    ],
    ids=["ratio 1", "ratio 1.5", "ratio 3", "phone", "shrunk canvas"],
)
def test_clicks_land_on_the_cell_under_the_pointer(pilot, new_page, options, touch):
    scene = pilot()
    player = Player(new_page(**options)).open(scene.url)
    points = [(2, 2), (268, 248), (268, 2), (148, 122), (152, 118)]
    for x_px, y_px in points:
        player.click(x_px, y_px, touch=touch)
        player.choose("0")

    assert stored_cells(scene) == [(0, 0), (24, 26), (0, 26), (12, 14), (11, 15)]
    shown_width_px = player.canvas.bounding_box()["width"]
    assert (
        (shown_width_px < 240) if options.get("viewport", {}).get("width") == 240 else shown_width_px == 270
    )
    for click, point in zip(scene.rows("clicks"), points, strict=True):
        assert (click["x_px"], click["y_px"]) == pytest.approx(point, abs=1)
        assert click["pointer"] == ("touch" if touch else "mouse")
        assert click["pixel_ratio"] == options["device_scale_factor"]
        assert click["shown_width_px"] == pytest.approx(shown_width_px)


def test_clicks_land_right_when_scrolled_and_zoomed(pilot, new_page):
    scene = pilot()
    page = new_page(viewport={"width": 700, "height": 300})
    player = Player(page).open(scene.url)
    page.evaluate("document.documentElement.style.zoom = 1.25; scrollTo(0, 180)")
    player.click(41, 209)

    assert page.evaluate("scrollY") > 50
    assert stored_cells(scene) == [(20, 4)]


def test_a_finger_that_scrolls_reveals_nothing(pilot, new_page):
    scene = pilot()
    page = new_page(**{**PHONE, "viewport": {"width": 360, "height": 360}})
    player = Player(page).open(scene.url)
    x, y = player.on_screen(135, 200)
    fingers = page.context.new_cdp_session(page)
    for kind, up in (("touchStart", 0), ("touchMove", 30), ("touchMove", 80)):
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - up}]})
    fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert player.position == (1, 1, "click")
    assert stored_cells(scene) == []


def test_the_screen_shows_crisp_cells_and_an_outline(pilot, new_page):
    scene = pilot(stimulus_set=noise_set("ab"))
    player = Player(new_page(device_scale_factor=2)).open(scene.url)
    player.click(105, 55)
    screen = np.asarray(Image.open(io.BytesIO(player.canvas.screenshot())).convert("RGB"))[:500, :540]

    coloured = screen[..., 0] != screen[..., 2]
    rows, cols = np.nonzero(coloured)
    assert [rows.min(), rows.max(), cols.min(), cols.max()] == pytest.approx([60, 160, 160, 260], abs=3)
    assert not coloured[64:156, 164:256].any()
    assert (screen[..., 0] == enlarged(scene.expected_pixels([(5, 10)]), 2))[~coloured].mean() > 0.999


def test_steps_out_of_turn_do_nothing(pilot, page):
    scene = pilot()
    player = Player(page).open(scene.url)
    page.locator(".classes button").first.click(force=True)
    page.keyboard.press("4")
    page.mouse.click(*player.on_screen(5, 5), button="right")
    assert (player.position, player.selected) == ((1, 1, "click"), [])

    page.mouse.dblclick(*player.on_screen(55, 55))
    player.wait_for_step("choose")
    page.mouse.click(*player.on_screen(200, 200))
    player.button("next").click(force=True)
    assert player.position == (1, 1, "choose")

    player.choose("4", "9")
    page.keyboard.press("4")
    assert player.selected == ["4", "9"]
    assert stored_cells(scene) == [(5, 5)]


def test_a_double_click_on_the_last_next_does_not_skip_the_rest(pilot, page):
    scene = pilot(task={"episodes": 1})
    player = Player(page).open(scene.url)
    player.play_trial()
    player.button("next_trial").dispatch_event("click", {"detail": 2})
    page.wait_for_timeout(150)
    assert player.stage == "rest"


def test_keyboard_alone(pilot, page):
    scene = pilot(task={"episodes": 4})
    player = Player(page).open(scene.url)
    cursor = page.locator(".marker")
    expect(cursor).to_have_attribute("d", "")

    def episode(aim, choice):
        for step, keys in (("click", aim), ("choose", choice)):
            player.wait_for_step(step)
            for key in keys.split():
                page.keyboard.press(key)

    episode("Enter", "3 8 Enter")
    episode("ArrowUp ArrowRight ArrowRight Space", "8 Enter")
    episode("Shift+ArrowDown " * 4 + "Enter", "Tab Space ArrowRight Enter ArrowDown Enter")
    player.wait_for_step("click", 4)
    expect(cursor).not_to_have_attribute("d", "")
    episode("Shift+ArrowLeft Enter", "Enter")
    player.wait("rest")
    page.keyboard.press("Enter")
    player.wait("trial")

    assert stored_cells(scene) == [(12, 13), (11, 15), (24, 15), (24, 10)]
    assert scene.column("choices", "classes") == ["3|8", "3", "0|1|3", "0|1|3"]
    assert set(scene.column("clicks", "pointer")) == {"keyboard"}


def test_an_enter_too_many_costs_a_mouse_user_no_glimpse(pilot, page):
    scene = pilot()
    player = Player(page).open(scene.url)
    player.click(100, 100)
    player.select("7")
    page.keyboard.press("Enter")
    player.wait_for_step("click", 2)
    page.keyboard.press("Enter")
    assert player.position == (1, 2, "click")


def test_a_fixed_first_glimpse_is_marked_and_ignores_the_position(pilot, page):
    scene = pilot(task={"first_glimpse": "fixed"})
    player = Player(page).open(scene.url)
    expect(page.locator(".prompt .due")).to_contain_text("marked")
    marked = page.get_attribute(".marker", "d")
    player.click(5, 5)

    assert page.get_attribute(".revealed", "d") == marked
    np.testing.assert_array_equal(player.pixels(), scene.expected_pixels([(12, 14)]))


@pytest.mark.parametrize("size", [(360, 560), (900, 600)])
def test_26_classes_and_next_fit_below_a_canvas_that_never_moves(live, new_page, size):
    scene = live(stimulus_set=noise_set(string.ascii_uppercase), task={"episodes": 3}, check=[])
    page = new_page(viewport={"width": size[0], "height": size[1]})
    player = Player(page).open(scene.url)
    for stage in ("practice", "trial"):
        player.play_session(until=stage)
        canvas = player.canvas.bounding_box()
        assert (canvas["width"], canvas["height"], player.classes) == (270, 250, list(string.ascii_uppercase))
        for box in page.locator(".task button").evaluate_all(
            "all => all.map(b => b.getBoundingClientRect())"
        ):
            assert canvas["y"] + 250 < box["top"] < box["bottom"] <= size[1]
            assert 0 <= box["left"] < box["right"] <= size[0]
            assert min(box["width"], box["height"]) >= 32
        for _ in range(2):
            player.click(100, 100)
            assert player.canvas.bounding_box() == canvas
            player.choose("W")
            assert player.canvas.bounding_box() == canvas


@pytest.mark.parametrize(
    ("classes", "typed", "selected"),
    [
        (string.ascii_uppercase, "qZww", ["Q", "Z"]),
        ("aAb", "AB", ["A", "b"]),
        (WORDS, "<ankle boot ap", ["ankle boot", "apple", "<b>bold</b>"]),
        (CLOTHES, "schuh mutze", ["Mütze", "Schuh"]),
        (CLOTHES, "sm", ["Mütze"]),
        (CLOTHES, "hemd hose he", ["Hose"]),
        (["1", "2", "10", "12"], "10 2", ["2", "10"]),
    ],
)
def test_typing_toggles_a_class(pilot, page, classes, typed, selected):
    player = Player(page).open(pilot(stimulus_set=noise_set(classes)).url)
    player.click(100, 100)
    page.keyboard.type(typed)
    page.keyboard.press("Control+b")
    assert player.selected == selected


def test_the_keys_do_what_the_help_says_for_names_that_begin_alike(pilot, new_page):
    scene = pilot(stimulus_set=noise_set(CLOTHES))
    page = new_page(viewport={"width": 800, "height": 600})
    player = Player(page).open(scene.url)
    expect(page.locator("#keys-help")).to_be_in_viewport(ratio=1)
    expect(page.locator("#keys-help")).to_contain_text("Type a name until it is chosen, then Enter")
    player.click(100, 100)
    page.keyboard.type("s\n")
    expect(page.locator(".prompt .due")).to_contain_text("Keep typing")
    assert (page.locator(".fitting").all_text_contents(), player.selected) == (["Schuh", "Socke"], [])
    page.keyboard.press("ArrowRight")
    page.keyboard.type("m\n")
    player.wait_for_step("click", 2)
    assert scene.column("choices", "classes") == ["Mütze"]


def test_any_names_and_any_canvas_size_on_a_phone(pilot, new_page):
    scene = pilot(stimulus_set=noise_set(WORDS, rows=16, cols=40, cell_px=7), task={"episodes": 1})
    page = new_page(**PHONE)
    player = Player(page).open(scene.url)
    assert player.classes == WORDS
    player.click(277, 3, touch=True)
    np.testing.assert_array_equal(player.pixels(), scene.expected_pixels([(0, 39)]))
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    player.choose(*WORDS[2:6])
    assert scene.column("choices", "classes") == ["|".join(WORDS[2:6])]
    assert page.text_content(".tiles bdi") == ", ".join(WORDS[2:6])
    assert page.locator("main b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_canvas_comes_back_into_view_after_a_long_list_of_classes(pilot, new_page):
    names = [f"class number {number}" for number in range(100)]
    player = Player(new_page(**PHONE)).open(pilot(stimulus_set=noise_set(names)).url)
    player.click(100, 100)
    player.choose(names[-1])
    expect(player.canvas).to_be_in_viewport(ratio=1)


def test_each_trial_shows_its_own_sets_classes(pilot, page):
    scene = pilot(stimulus_set=noise_set("ab", name="one"), task={"episodes": 1}, session={"trials": 4})
    noise_set("XYZ", name="two", rows=10, cols=12, cell_px=20).save(scene.study.folder / "stimuli/two.npz")
    scene.study.refresh()
    batch = scene.study.open_batch("pilot", 1, trials_only=True)
    player = Player(page).open(scene.server.url + batch.path)
    seen = set()
    while player.stage == "trial":
        assert scene.item.label in player.classes
        seen.add(("".join(player.classes), player.pixels().shape))
        player.play_trial()
        player.advance()
    assert seen == {("ab", (250, 270)), ("XYZ", (200, 240))}


def test_a_quick_pilot_ends_with_an_offer_to_play_again(pilot, page):
    scene = pilot(task={"episodes": 1}, session={"trials": 1})
    player = Player(page).open(scene.url).play_session()
    expect(page.locator("main")).to_contain_text("are saved")
    player.press("play_again")

    assert player.position == (1, 1, "click")
    assert scene.column("sessions", "outcome") == ["finished", None]
    assert scene.rows("events") == []
