"""Every page says what is so, in the study's language."""

import re

import pytest
from playwright.sync_api import expect

from attention_mnist.core.oversight import set_entry_paused
from attention_mnist.core.recruiting.recruiter import Completion, OpenLink
from attention_mnist.core.sessions.expiry import end_expired
from attention_mnist.core.settings.model import default_texts
from support.player import Player, let_pass
from support.scenes import PHONE, noise_set
from support.studies import Clock


class NothingToSubmit(OpenLink):
    def completion(self, batch, arrival, outcome, session_code):
        return Completion(session_code, code_is_asked_for=False)


def wait_out(scene, page, seconds):
    let_pass(scene.study, seconds)
    page.clock.fast_forward(seconds * 1000)


def test_the_idle_limit_is_announced_noticed_and_can_be_undone(brief, page):
    scene = brief(clock=Clock())
    page.clock.install()
    player = Player(page).open(scene.url).play_session(until="rest")
    expect(page.locator("#idle")).to_be_hidden()
    wait_out(scene, page, 1600)
    expect(page.locator("#idle")).to_contain_text(re.compile(r"ends soon.* \d:\d\d left"))
    expect(page.get_by_text("Rest if you like")).to_be_hidden()
    player.button("leave").click()
    wait_out(scene, page, 201)

    player.wait("done")
    expect(page.locator("dialog, #idle:visible")).to_have_count(0)
    expect(page.locator("main")).to_contain_text(
        re.compile(r"paid for the images that you finished.*\$1\.50")
    )
    assert player.code == scene.rows("sessions")[0]["completion_code"]
    player.press("go_on")
    player.play_session()
    assert scene.column("sessions", "outcome") == ["finished"]


def test_the_idle_limit_is_noticed_after_a_laptop_has_slept(brief, page):
    scene = brief(clock=Clock())
    player = Player(page).open(scene.url).play_session(until="rest")
    let_pass(scene.study, 2000)
    page.evaluate("() => { const now = Date.now; Date.now = () => now() + 2_000_000; }")
    expect(player.button("go_on")).to_be_visible()


def test_whoever_cannot_go_on_keeps_their_code(brief, page):
    scene = brief(clock=Clock())
    player = Player(page).open(scene.url).play_session(until="rest")
    let_pass(scene.study, 2200)
    code = player.reload().code
    for status, said, buttons in (("open", "paused", 1), ("closed", "no longer go on", 0)):
        with scene.study.database.write() as tx:
            set_entry_paused(tx, True)
            tx.update("batches", scene.batch.id, status=status)
        player.press("go_on")
        expect(page.get_by_role("alert")).to_contain_text(said)
        assert (player.code, player.button("go_on").count()) == (code, buttons)


@pytest.mark.parametrize(
    ("pays_finished_trials", "in_dialog", "at_end"),
    [(1, "does not count", "no payment is due"), (0, "If the study is paid", "write to the researcher")],
)
def test_each_batch_is_told_its_own_terms(brief, page, pays_finished_trials, in_dialog, at_end):
    scene = brief(clock=Clock())
    with scene.study.database.write() as tx:
        tx.update("batches", scene.batch.id, pays_finished_trials=pays_finished_trials)
    player = Player(page).open(scene.url).play_session(until="trial")
    player.button("leave").click()
    expect(page.locator("dialog")).to_contain_text(in_dialog)
    let_pass(scene.study, 2200)
    player.reload()
    expect(page.locator("main")).to_contain_text(at_end)
    expect(page.locator("main")).not_to_contain_text("enter it")


def test_an_outage_covers_no_control_and_gives_the_time_back(brief, new_page):
    scene = brief(clock=Clock())
    page = new_page(**PHONE)
    page.clock.install()
    player = Player(page).open(scene.url).play_session(until="trial")
    end_expired(scene.study)
    canvas, banner = player.canvas.bounding_box(), page.locator("#connection")
    scene.server.stop()
    page.touchscreen.tap(*player.on_screen(55, 55))
    for said in ("You will go on from this step", "Time ran out meanwhile"):
        expect(banner).to_contain_text(said)
        box, stop = banner.bounding_box(), player.button("leave").bounding_box()
        assert stop["y"] + stop["height"] <= box["y"] and player.canvas.bounding_box() == canvas
        scene.study.clock.now_s += 400
        page.clock.fast_forward(400_000)
    scene.server.start()
    end_expired(scene.study)

    player.wait_for_step("choose", 1)
    expect(page.locator(".time-left")).to_have_text(re.compile(r"[56]:\d\d left"))


def test_nobody_is_told_to_enter_a_code_that_nothing_asks_for(live, page):
    player = Player(page).open(live(recruiter=NothingToSubmit()).url)
    player.consent()
    player.leave()
    words = player.play_session().page.inner_text("main")
    assert "need not enter this code" in words and "enter it" not in words and player.code


@pytest.mark.parametrize(("kind", "word"), [("rehearsal", "rehearsal"), ("simulated", "simulation")])
def test_every_page_of_a_trial_run_says_that_nobody_is_paid(live, new_page, kind, word):
    scene = live(kind=kind, places=1, task={"episodes": 1}, session={"trials": 1})

    def read(player):
        expect(player.page.get_by_role("banner")).to_have_text(f"This is a {word}. Nobody is paid.")
        assert not re.search(r"\$|paid as if|earn a bonus", player.page.inner_text("main"))

    player = Player(new_page()).open(scene.url)
    while player.stage != "done":
        read(player)
        player.step()
    read(player)
    read(Player(new_page()).open(scene.url))  # refused


def test_a_translated_study_has_no_english_left(live, page):
    def translated(words):
        return re.sub(
            r"\{\w+\}|[A-Za-z]", lambda found: found[0] if found[0][1:] else "ж", words.replace(".", ",")
        )

    scene = live(
        title="ж",
        contact="ж",
        pay={"currency": "EUR"},
        task={"episodes": 1, "scoring": "cost"},
        session={"trials": 1},
        text={key: translated(words) for key, words in default_texts().items()} | {"language": "de"},
        check=[{"question": "ж", "options": ["0", "1"], "answer": "1"}],
        questionnaire=[{"id": "q", "question": "ж", "type": "number", "required": True}],
    )
    for name in ("consent.md", "debrief.md"):
        (scene.study.folder / name).write_text("# {title}\n{pay} {leaving} {background}", encoding="utf-8")
    player, read = Player(page).open(scene.url), []

    def complain(action):
        player.button(action).click()
        page.wait_for_selector(".problem")

    for step in [
        lambda: complain("consent_agree"),
        player.consent,
        lambda: player.button("leave").click(),
        lambda: (player.button("leave_cancel").click(), player.play_session(until="check")),
        lambda: complain("check_submit"),
        lambda: (player.answer_check([1]), player.play_session(until="questionnaire")),
        lambda: (page.fill("[name=q0]", "ж"), complain("questionnaire_submit")),
        lambda: (page.fill("[name=q0]", "1"), player.press("questionnaire_submit")),
        player.advance,
        lambda: page.goto(scene.server.url + "/join/nothing"),
    ]:
        step()
        read.append(page.inner_text("body"))
        assert not re.search(r"[A-Za-z{]|€\d|\d\.\d", read[-1]) and page.get_attribute("html", "lang") == "de"
    assert "3,00\u00a0€" in read[0] and "0,8" in read[1] and "3,00\u00a0€" in read[-2]


def test_the_instructions_follow_the_studys_own_images_and_rules(live, page):
    stimulus_set = noise_set(["Hemd", "Hose"], rows=16, cols=40, cell_px=7)
    rules = {
        "background_strength": 0,
        "patch_cells": 3,
        "first_glimpse": "fixed",
        "first_row": 4,
        "first_col": 9,
    }
    player = Player(page).open(live(stimulus_set=stimulus_set, task=rules).url)
    player.consent()
    assert page.locator(".sketch-keys span").all_text_contents() == ["Hemd", "Hose"]
    cells = player.pixels()[::7, ::7].copy()
    assert (cells[3:6, 8:11] == stimulus_set.with_role("practice")[0].image[3:6, 8:11]).all()
    cells[3:6, 8:11] = 0
    assert cells.shape == (16, 40) and not cells.any()
    assert "always the marked one" in page.inner_text("main")
    while player.stage != "done":
        assert not re.search("dim shape|hides a character|stroke|3 others", page.text_content("main"))
        player.step()


@pytest.mark.parametrize("lacking", ["HTMLDialogElement", "Object.hasOwn", "Array.prototype.at"])
def test_a_browser_that_is_too_old_is_told_before_consent(live, page, lacking):
    scene = live()
    page.add_init_script(f"delete window.{lacking}")
    page.goto(scene.url)
    expect(page.get_by_text("This browser is too old")).to_be_visible()
    assert (page.locator("form").count(), scene.rows("arrivals")) == (0, [])
