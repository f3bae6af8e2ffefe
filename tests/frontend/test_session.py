"""A whole session, and each way of leaving it."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from attention_mnist.core.recruiting.recruiter import Arrival, Completion, OpenLink
from attention_mnist.core.settings.model import default_texts
from attention_mnist.core.store.facts import set_fact
from support.player import Player

MARKUP = '</script><img src=x onerror="alert(1)"> {{7*7}} $& {constructor}'
QUESTIONS = [
    {"id": "hand", "question": "Which hand?", "options": ["Left", "Right"], "required": True},
    {"id": "year", "question": "Which year?", "options": [str(year) for year in range(1990, 2010)]},
    {"id": "hours", "question": "Hours of sleep?", "type": "number"},
    {"id": "feedback", "question": "Your method?", "type": "text", "required": True},
    {"id": "skipped", "question": "Anything else?", "type": "text"},
]


class Previewing(OpenLink):
    def arrive(self, batch, query):
        return Arrival(preview=True)


class Redirecting(OpenLink):
    def completion(self, batch, arrival, outcome, session_code):
        return Completion("BACK42", "http://localhost/complete?cc=BACK42")


def test_a_whole_session(live, page):
    scene = live(questionnaire=QUESTIONS, recruiter=Redirecting())
    player = Player(page).open(scene.url)
    main = page.locator("main")
    expect(main).to_contain_text(re.compile(r"\$3\.00, plus a bonus.*lab@example\.org.*Board 17", re.S))
    player.button("consent_agree").click()
    assert (player.stage, scene.rows("sessions")) == ("consent", [])
    player.consent()
    expect(main).to_contain_text("bonus of $0.50 per 100 points, up to $0.02")
    player.advance()

    expect(page.locator(".prompt .due")).to_contain_text("A character is hidden here")
    player.play_trial()
    expect(page.locator("h1")).to_have_text(f"The answer was {scene.item.label}")
    player.play_session(until="trial")
    for number in (1, 2):
        expect(page.locator("h1")).to_have_text(f"Image {number} of 2")
        player.play_trial(scene.item.label)
        expect(main).to_contain_text(f"{number} of 2 images done")
        expect(page.locator(".score")).to_have_text("2 of 2 points")
        assert page.locator("canvas").count() == 0
        assert ("for up to 30 minutes" in main.inner_text()) == (number == 1)
        player.advance()

    page.get_by_label("Left").check()
    page.get_by_label("Which year?").select_option("1990")
    page.get_by_label("Hours of sleep?").fill("0")
    page.get_by_label("Your method?").fill("  ")
    page.get_by_label("like to tell us").fill("Fun.\n楽しい")
    player.button("questionnaire_submit").click()
    expect(page.get_by_role("alert")).to_contain_text("Please answer: Your method?")
    page.get_by_label("Your method?").fill("Corners first")
    player.press("questionnaire_submit")
    expect(page.locator("h1")).to_have_text("What this study is about")
    player.advance()

    (session,) = scene.rows("sessions")
    assert json.loads(session["answers"]) == {
        "hand": "Left",
        "year": "1990",
        "hours": 0,
        "feedback": "Corners first",
    }
    assert (session["outcome"], session["feedback"]) == ("finished", "Fun.\n楽しい")
    assert page.locator(".facts dd").all_text_contents() == ["2", "4", "$3.00", "$0.02"]
    expect(player.button("return")).to_have_attribute("href", "http://localhost/complete?cc=BACK42")
    page.context.grant_permissions(["clipboard-read"])
    player.button("code_copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == player.code == "BACK42"


def test_a_whole_session_by_keyboard_alone(live, page):
    scene = live(task={"episodes": 1}, session={"trials": 1})
    player = Player(page).open(scene.url)
    for stage, keys in [
        ("consent", "Tab Space Tab Enter"),
        ("instructions", "Tab Enter"),
        ("practice", "ArrowUp Enter wait 5 Enter"),
        ("rest", "Enter"),
        ("check", "Tab Tab ArrowDown Tab ArrowDown ArrowDown Tab Enter"),
        ("rest", "Enter"),
        ("trial", "ArrowLeft Enter wait 5 Enter"),
        ("rest", "Enter"),
        ("questionnaire", "Tab Space Tab Tab Tab Tab Enter"),
        ("debrief", "Tab Enter"),
    ]:
        player.wait(stage)
        for key in keys.split():
            player.wait_for_step("choose") if key == "wait" else page.keyboard.press(key)
    assert player.wait("done").code == scene.rows("sessions")[0]["completion_code"]


def test_declining_stores_nothing_and_the_form_can_be_kept(live, page):
    scene = live(title="Écriture 手書き")
    player = Player(page).open(scene.url)
    with page.expect_download() as download:
        page.get_by_text("Save a copy").click()
    copy = Path(download.value.path()).read_text(encoding="utf-8")
    assert "<h1>Écriture 手書き</h1>" in copy
    assert "Board 17" in copy

    with page.expect_response("**/api/decline"):
        player.press("consent_decline")
    expect(page.locator("main")).to_contain_text("Nothing about you has been stored")
    assert scene.rows("sessions") == scene.rows("participants") == []
    assert page.evaluate("localStorage.length") == 0
    player.press("declined_back")
    player.reload().press("consent_decline")
    player.reload()
    assert scene.column("arrivals", "declined") == [1]


def test_a_consent_text_that_changed_is_shown_again(live, page):
    scene = live()
    player = Player(page).open(scene.url)
    (scene.study.folder / "consent.md").write_text("# New terms")
    scene.study.refresh()
    player.consent()
    expect(page.locator("main")).to_contain_text(re.compile("changed a moment ago.*New terms"))
    assert scene.rows("sessions") == []


@pytest.mark.parametrize(
    ("settings", "rule", "examples", "mentions_bonus"),
    [
        ({}, "1 divided by", ["1", "0.5", "0.25", "0"], True),
        (
            {"task": {"scoring": "cost", "extra_class_cost": 0.4}, "pay": {"bonus_cents_per_point": 0}},
            "less 0.4 for each",
            ["1", "0.6", "0", "0"],
            False,
        ),
    ],
)
def test_a_preview_explains_the_studys_own_score_and_stores_nothing(
    live, page, settings, rule, examples, mentions_bonus
):
    scene = live(recruiter=Previewing(), **settings)
    assert Player(page).open(scene.url).stage == "preview"
    words = page.inner_text("main")
    assert rule in words
    assert ("bonus" in words.lower()) == mentions_bonus
    assert page.locator("td.number").all_text_contents() == examples
    assert scene.rows("sessions") == []


def test_a_reload_does_not_escape_a_failed_check(live, page):
    scene = live(session={"practice": False, "check_attempts": 2})
    player = Player(page).open(scene.url).play_session(until="check")
    player.answer_check([0, 0])
    player.reload()
    expect(page.get_by_role("alert")).to_contain_text("try 2 of 2")
    player.answer_check([1, 0])
    player.play_session()
    expect(page.locator("main")).to_contain_text("were not right")
    assert scene.column("sessions", "outcome") == ["failed_check"]


@pytest.mark.parametrize("withdraw", [False, True])
def test_stopping_early_gives_a_code_and_a_share_of_the_pay(live, page, withdraw):
    scene = live(session={"practice": False}, check=[], task={"feedback": "none"})
    player = Player(page).open(scene.url).play_session(until="rest")
    assert page.locator(".score").count() == 0
    player.advance()
    player.click(50, 50)
    player.button("leave").click()
    page.keyboard.press("3")
    player.button("leave_cancel").click()
    assert (player.position, player.selected) == ((2, 1, "choose"), [])

    player.leave(withdraw=withdraw)
    player.play_session()
    (session,) = scene.rows("sessions")
    assert (session["outcome"], session["completion_code"]) == ("stopped_early", player.code)
    assert (session["withdrawn_at_s"] is not None) == withdraw
    if not withdraw:
        player.button("withdraw").click()
        player.press("withdraw_confirm")
    expect(page.locator("main")).to_contain_text(re.compile(r"data is withdrawn.*\$1\.50"))
    assert scene.rows("sessions")[0]["withdrawn_at_s"] is not None


def test_refusals_come_before_consent(live, new_page):
    scene = live(places=1)
    with scene.study.database.write() as tx:
        set_fact(tx, "entry_paused", "1")
    first = Player(new_page()).open(scene.url)
    expect(first.page.locator("main")).to_contain_text("paused")
    with scene.study.database.write() as tx:
        set_fact(tx, "entry_paused", "0")
    first.press("try_again")
    first.consent()

    second = Player(new_page()).open(scene.url)
    expect(second.page.locator("main")).to_contain_text("all the participants that it needs")
    assert second.page.locator("button").count() == 0


def test_every_text_can_be_reworded_and_markup_stays_text(live, page):
    scene = live(
        title=MARKUP,
        contact=MARKUP,
        task={"episodes": 1},
        session={"trials": 1},
        text=dict.fromkeys(default_texts().keys() - {"language"}, f"¤{MARKUP}"),
        check=[{"question": MARKUP, "options": ["0", MARKUP], "answer": MARKUP}],
        questionnaire=[{"id": "q", "question": MARKUP, "options": [MARKUP]}],
    )
    player = Player(page).open(scene.url)
    assert page.title() == MARKUP
    for step in [
        player.consent,
        player.advance,
        player.play_trial,
        player.advance,
        lambda: player.answer_check([1]),
        player.advance,
        player.play_trial,
        player.advance,
        lambda: player.press("questionnaire_submit"),
        player.advance,
        lambda: None,
    ]:
        assert page.locator("img").count() == 0
        words = page.text_content("main")
        assert MARKUP in words
        if player.stage not in ("consent", "debrief", "done"):  # these hold the Markdown texts, or the code
            assert not re.search("[A-Za-z]", words.replace(MARKUP, ""))
        step()
    assert player.stage == "done"
