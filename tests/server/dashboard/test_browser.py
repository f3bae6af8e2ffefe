"""Each view and action in Chromium."""

import base64
import io
import zipfile
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from attention_mnist.server.dashboard.logins import login_link
from support import conduct
from support.conduct import take_part
from support.researcher import sign_in_browser
from support.studies import Clock, Person

MARKUP = "<img src=x><b id=made>'\"{{7*7}}"
expect.set_options(timeout=60_000)


class RightAndQuick(conduct.Speeder, conduct.Oracle):
    pass


@pytest.fixture
def study(make_study):
    return make_study(
        clock=Clock(), session={"trials": 2}, task={"episodes": 4}, pay={"budget_cents": 10_000}
    )


@pytest.fixture
def batch(study):
    return study.open_batch("live", 10)


@pytest.fixture
def sign_in(serve, page):
    def open_dashboard(study):
        server = serve(study)
        page.set_default_timeout(90_000)
        sign_in_browser(page, study, server.url)
        return server

    return open_dashboard


def open_tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_text(name).click()
    expect(page.locator("h1")).to_contain_text(name)


def update(page):
    """Has the page ask again now, as it does when its tab comes back into view."""
    page.wait_for_load_state()
    page.evaluate(
        """() => new Promise((done) => {
            document.querySelector("#dashboard").addEventListener("updated", done);
            document.dispatchEvent(new Event("visibilitychange"));
        })"""
    )


def act(page, button, reason):
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name=button).click()


def test_an_empty_study_and_signing_out(study, sign_in, page):
    sign_in(study)
    assert "token" not in page.url
    for tab, words in {
        "Overview": "No live batch has been opened",
        "Coverage": "0 of 150 stimuli at the target of 12",
        "Results": "appear after the first usable trial",
        "Sessions": "Sessions appear here as people consent",
        "Export": "no live trials to export yet",
        "Log": "sign in",
    }.items():
        open_tab(page, tab)
        expect(page.locator("main")).to_contain_text(words)
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("main")).to_contain_text("attention-mnist dashboard STUDY")


def test_a_link_outlives_a_scanner_that_runs_scripts_and_a_double_click(study, serve, page):
    link = login_link(study, serve(study).url)
    for _ in range(2):
        page.goto(link, wait_until="networkidle")
    assert page.context.cookies() == []
    assert Axe().run(page).violations_count == 0
    page.get_by_role("button", name="Sign in").dblclick()
    expect(page.locator("h1")).to_have_text("Overview")


def test_the_overview_updates_by_itself_and_says_when_it_cannot(study, batch, sign_in, page):
    server = sign_in(study)
    expect(page.locator("#active b")).to_have_text("0")
    Person(study, batch).go_to("trial")
    expect(page.locator("#active b")).to_have_text("1")
    expect(page.locator("#under-way")).to_contain_text("image 1 of 2")
    page.route(f"{server.url}/**", lambda route: route.abort())
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#pulse")).to_contain_text("No answer from the server")
    page.unroute_all()
    update(page)
    expect(page.locator("#pulse")).to_have_text("Updates by itself")


def test_pausing_and_resuming_entry(study, batch, sign_in, page):
    early = Person(study, batch).join()
    sign_in(study)
    page.get_by_role("button", name="Pause entry").click()
    expect(page.locator("#concerns")).to_contain_text("Entry is paused")
    assert Person(study, batch).arrive().json()["error"] == "paused"
    assert early.finish()["outcome"] == "finished"
    page.get_by_role("button", name="Resume entry").click()
    expect(page.get_by_role("button", name="Pause entry")).to_be_visible()
    assert Person(study, batch).arrive().status_code == 200
    open_tab(page, "Log")
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["resume", "pause", "sign in"])


def test_finding_excluding_and_restoring_a_session(study, batch, sign_in, page):
    Person(study, batch).join()
    person = take_part(study, batch, RightAndQuick(0), feedback="Too easy")
    usable, clicks = "SELECT sum(usable) AS n FROM coverage", "SELECT count(*) AS n FROM clicks"
    sign_in(study)
    page.locator("#concerns a").click()
    pseudonym = page.locator(".sessions a").inner_text()
    open_tab(page, "Sessions")
    expect(page.locator(".sessions a")).to_have_count(2)
    for text in (pseudonym[3:9].upper(), f" {person.row()['completion_code'].lower()} "):
        page.get_by_role("searchbox").fill(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator(".sessions a")).to_have_text([pseudonym])
    page.get_by_role("link", name=pseudonym).click()
    expect(page.locator("#flags")).to_contain_text("for a click and a choice")
    expect(page.locator("#feedback")).to_contain_text("Too easy")
    page.get_by_label("Reason").fill("Rushed")
    update(page)
    page.keyboard.type(" it")
    page.get_by_role("button", name="Exclude session").click()
    expect(page.locator("#excluded")).to_have_text("Excluded: Rushed it")
    assert (person.row(usable)["n"], person.row(clicks)["n"]) == (0, 12)
    act(page, "Restore session", "Just quick")
    expect(page.locator("#excluded")).to_have_count(0)
    assert (person.row(usable)["n"], person.row(clicks)["n"]) == (2, 12)
    open_tab(page, "Log")
    expect(page.locator("tbody td:nth-child(4)")).to_have_text(["Just quick", "Rushed it", ""])


def shown_cells(page):
    url = page.locator(".frames figure:visible img").get_attribute("src")
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).tobytes()


def test_the_replay_is_what_the_participant_saw(study, batch, sign_in, page):
    person = Person(study, batch).go_to("trial")
    seen = [person.state["trial"]["canvas"]]
    for cell, choice in [((0, 0), ["1"]), ((12, 14), ["4", "9"]), ((24, 20), ["7"])]:
        seen += [person.click(*cell)["trial"]["canvas"], person.choose(*choice)["trial"]["canvas"]]
    sign_in(study)
    page.locator("#under-way a").click()
    page.wait_for_load_state()
    for canvas in seen:
        assert shown_cells(page) == base64.b64decode(canvas)
        page.get_by_role("button", name="Forward").click()
    caption = page.locator(".frames figure:visible figcaption")
    page.locator(".episodes tbody tr").nth(1).click()
    person.click(5, 5)
    update(page)
    expect(caption).to_have_text("Episode 2: clicked")
    page.get_by_role("button", name="Back").click()
    expect(caption).to_have_text("Episode 1: chose 1")
    page.get_by_role("button", name="Play").click()
    expect(caption).to_have_text("Episode 4: clicked")
    page.get_by_role("link", name="practice").click()
    expect(page.locator("#trial")).to_contain_text("Practice")


def test_an_often_missed_stimulus_is_picked_out_and_retired(make_study, digits, sign_in, page):
    two = (digits.stimuli[0], digits.stimuli[-1])
    study = make_study(stimulus_set=replace(digits, items=two), task={"episodes": 1})
    batch = study.open_batch("live", 10, trials_only=True)
    for _ in range(3):
        person = Person(study, batch).join()
        for _ in two:
            person.play_trial(right=person.label == two[0].label)
            person.advance()
    sign_in(study)
    page.locator("#concerns").get_by_role("link", name="1 stimulus").click()
    expect(page.locator("#stimuli .tile")).to_have_text(["3", "0"])
    expect(page.locator("#missed .tile")).to_have_text(["missed 3 of 3"])
    page.locator("#missed .tile").click()
    expect(page.locator("h1")).to_contain_text(two[1].name)
    act(page, "Retire stimulus", "Unclear")
    expect(page.locator("#state")).to_have_text("retired")
    assert {Person(study, batch).join().label for _ in range(3)} == {two[0].label}
    act(page, "Reinstate stimulus", "")
    expect(page.locator("#state")).to_have_text("open")
    page.get_by_role("link", name="Replay the latest").click()
    expect(page.locator("#trial")).to_contain_text(two[1].name)


def test_downloading_an_export(study, batch, sign_in, page):
    take_part(study, batch, conduct.Speeder(0), feedback="my own words")
    sign_in(study)
    open_tab(page, "Export")
    for free_text in (False, True):
        page.get_by_label("Include feedback").set_checked(free_text)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert download.value.suggested_filename == "study-0-live-csv.zip"
        with zipfile.ZipFile(download.value.path()) as archive:
            sessions = archive.read("study-0-live-csv/sessions.csv").decode()
        assert "too_fast" in sessions
        assert ("my own words" in sessions) == free_text
    (study.folder / "study.toml").write_text("title = ")
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#download [role=status]")).to_contain_text("study.toml")
    open_tab(page, "Log")
    expect(page.locator("tbody tr").first).to_contain_text("live sessions as csv, with free text")


def test_markup_stays_text_and_every_view_is_accessible(make_study, digits, sign_in, page):
    classes = (MARKUP, *digits.board.classes[1:])
    items = tuple(replace(item, name=f"{MARKUP}{item.name}", label=MARKUP) for item in digits.stimuli[:2])
    stimulus_set = replace(digits, board=replace(digits.board, classes=classes), items=items)
    study = make_study(
        stimulus_set=stimulus_set,
        clock=Clock(),
        title=MARKUP,
        task={"episodes": 3},
        pay={"budget_cents": 9000},
    )
    take_part(study, study.open_batch("live", 10), conduct.Oracle(0), feedback=MARKUP)
    url = sign_in(study).url
    page.goto(f"{url}/dashboard/sessions/1")
    act(page, "Exclude session", MARKUP)
    expect(page.locator("#excluded")).to_contain_text(MARKUP)
    act(page, "Restore session", MARKUP)
    expect(page.locator("#excluded")).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("", "coverage", "stimuli/1", "results", "sessions", "sessions/1", "log", "export"):
        page.goto(f"{url}/dashboard/{view}")
        update(page)
        expect(page.locator(".study" if view == "export" else "main")).to_contain_text(MARKUP)
        assert page.locator("#made, img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
        checked = Axe().run(page)
        assert checked.violations_count == 0, checked.generate_snapshot()
