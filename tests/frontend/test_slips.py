"""What is stored is what the person meant, whatever their fingers or their browser did."""

import json

import pytest
from playwright.sync_api import expect

from support.player import Player, let_pass
from support.scenes import PHONE
from support.studies import Clock

QUESTIONS = [
    {"id": "hand", "question": "Which hand?", "options": ["Left", "Right"]},
    {"id": "year", "question": "Which year?", "options": [str(year) for year in range(1990, 2010)]},
    {"id": "hours", "question": "Hours of sleep?", "type": "number"},
]


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("device", ["mouse", "touch", "keyboard"])
def test_the_second_half_of_a_double_press_on_start_is_no_glimpse(live, new_page, device):
    scene = live(session={"practice": False})
    page = new_page(**PHONE) if device == "touch" else new_page()
    # Both halves bear one time, so that a busy machine cannot come between them.
    page.add_init_script("Object.defineProperty(Event.prototype, 'timeStamp', {get: () => window.now ?? 0})")
    player = Player(page).open(scene.url).play_session(until="rest")
    x, y = centre(player.button("start_trials"))
    press = {
        "mouse": lambda: page.mouse.click(x, y),
        "touch": lambda: page.touchscreen.tap(x, y),
        "keyboard": lambda: page.keyboard.press("Enter"),
    }[device]
    if device == "keyboard":
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Tab")
    press()
    player.wait_for_step("click")
    assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).tagName", [x, y]) == "CANVAS"
    press()
    assert (player.position, scene.rows("clicks")) == ((1, 1, "click"), [])

    page.evaluate("window.now = performance.now() + 1000")
    press()
    player.wait_for_step("choose")
    assert scene.column("clicks", "pointer") == [device]


def test_a_double_click_chooses_a_class_and_answers_no_question(brief, page):
    scene = brief(questionnaire=[{**QUESTIONS[0], "options": list("abcdefghijkl")}])
    player = Player(page).open(scene.url).play_session(until="trial")
    player.click(50, 50)
    page.get_by_role("button", name="7").dblclick()
    assert player.selected == ["7"]
    for _ in range(2):
        player.play_session(until="trial").play_trial("7")
    x, y = centre(player.button("continue"))
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', {get: () => 0})")
    page.mouse.click(x, y)
    player.wait("questionnaire")
    page.evaluate(
        "y => scrollBy(0, document.querySelectorAll('.option')[5].getBoundingClientRect().y + 9 - y)", y
    )
    assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).className", [x, y]) == "option"
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.locator(":checked").count() == 0


def test_the_browser_changes_no_answer(brief, page):
    scene = brief(questionnaire=QUESTIONS)
    player = Player(page).open(scene.url).play_session(until="questionnaire")
    hours, feedback = page.get_by_label("Hours of sleep?"), page.get_by_label("like to tell us")
    page.get_by_label("Left").check()
    player.button("question_clear").click()
    feedback.focus()
    page.keyboard.insert_text("x" * 4001)
    player.button("questionnaire_submit").click()
    expect(page.get_by_role("alert")).to_contain_text("at most 4,000 characters, not 4,001")
    feedback.fill("😀" * 4000)
    hours.press_sequentially("1,200")
    player.button("questionnaire_submit").click()
    expect(page.get_by_role("alert")).to_contain_text("can be read in two ways")
    hours.clear()
    hours.press_sequentially("7,5\n")
    hours.press("ArrowUp")
    page.get_by_label("Which year?").select_option("1990")
    player.press("questionnaire_submit")

    (session,) = scene.rows("sessions")
    assert (json.loads(session["answers"]), session["feedback"]) == (
        {"year": "1990", "hours": 7.5},
        "😀" * 4000,
    )


@pytest.mark.parametrize("reload", [False, True])
def test_answers_outlast_a_reload_and_the_idle_limit(brief, page, reload):
    scene = brief(questionnaire=QUESTIONS, clock=Clock())
    player = Player(page).open(scene.url).play_session(until="questionnaire")
    page.get_by_label("Right").check()
    page.get_by_label("Which year?").select_option("2001")
    page.get_by_label("like to tell us").fill("Slowly written")
    player.reload()
    let_pass(scene.study, 2200)
    with page.expect_response("**/api/state"):
        player.reload() if reload else page.evaluate("dispatchEvent(new Event('offline'))")
    player.press("questionnaire_submit")

    (session,) = scene.rows("sessions")
    assert json.loads(session["answers"]) == {"hand": "Right", "year": "2001"}
    assert (session["feedback"], player.stage) == ("Slowly written", "debrief")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_withdrawal_made_offline_warns_and_outlives_the_tab(brief, page):
    scene = brief()
    player = Player(page).open(scene.url).play_session(until="rest")
    page.context.set_offline(True)
    player.button("leave").click()
    player.button("leave_withdraw").click()
    expect(page.locator("#connection")).to_contain_text("not withdrawn yet")
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    with page.expect_event("close"):
        warning.value.accept()
    assert (warning.value.type, scene.column("sessions", "withdrawn_at_s")) == ("beforeunload", [None])

    page.context.set_offline(False)
    later = Player(page.context.new_page()).open(scene.url)
    assert scene.column("sessions", "withdrawn_at_s") != [None]
    later.press("whose_mine")
    expect(later.page.locator("main")).to_contain_text("Your data is withdrawn")
