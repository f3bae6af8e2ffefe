"""axe-core on every page that a participant can meet."""

from playwright.sync_api import expect

from attention_mnist.core.recruiting.recruiter import Arrival, Completion, OpenLink, Refusal
from support.accessibility import SMALL_WINDOW, audit
from support.player import Player, let_pass
from support.studies import Clock

QUESTIONS = [
    {"id": "hand", "question": "Which hand?", "options": ["Left", "Right"]},
    {"id": "year", "question": "Which year?", "options": [str(year) for year in range(1990, 2010)]},
    {"id": "hours", "question": "Hours of sleep?", "type": "number"},
]


class AnyWelcome(OpenLink):
    def arrive(self, batch, query):
        if "busy" in query:
            raise Refusal("busy")
        return Arrival(preview="preview" in query)

    def completion(self, batch, arrival, outcome, session_code):
        return Completion(session_code, "http://localhost/complete")


def test_no_findings_in_a_session(live, new_page):
    scene = live(recruiter=AnyWelcome(), questionnaire=QUESTIONS, session={"trials": 1}, task={"episodes": 3})
    page = new_page(**SMALL_WINDOW)
    player = Player(page)

    def practise():
        label = scene.item.label
        other = "1" if label == "0" else "0"
        for choice in ([label, other], [other], [label]):
            if player.position[2] == "click":
                player.click(100, 100)
            player.choose(*choice)

    def go_offline():
        page.context.set_offline(True)
        expect(page.locator("#connection")).to_be_visible()

    for step in [
        lambda: page.goto(scene.server.url + "/join/nothing"),
        lambda: player.open(scene.url + "?busy"),
        lambda: player.open(scene.url + "?preview"),
        lambda: player.open(scene.url),
        lambda: player.press("consent_decline"),
        lambda: (player.press("declined_back"), player.consent()),
        player.advance,
        lambda: (player.click(50, 50), player.select("3")),
        practise,
        player.advance,
        lambda: (player.answer_check([0, 0]), page.click("summary")),
        player.answer_check,
        player.advance,
        lambda: player.button("leave").click(),
        lambda: (player.button("leave_cancel").click(), go_offline()),
        lambda: (page.context.set_offline(False), player.play_trial()),
        player.advance,
        lambda: player.press("questionnaire_submit"),
        player.advance,
        lambda: player.button("withdraw").click(),
        lambda: player.press("withdraw_confirm"),
    ]:
        step()
        audit(page)
    assert player.stage == "done"


def test_no_findings_on_coming_back_to_a_rehearsal(brief, new_page):
    scene = brief(kind="rehearsal", clock=Clock())
    page = new_page(**SMALL_WINDOW)
    player = Player(page).open(scene.url).play_session(until="rest")
    for step in [
        lambda: (let_pass(scene.study, 1600), player.open(scene.url), page.wait_for_selector("#idle")),
        lambda: (let_pass(scene.study, 300), player.reload().wait("whose")),
        lambda: player.press("whose_mine"),
    ]:
        step()
        audit(page)
    assert player.stage == "done"


def test_no_findings_at_the_end_of_a_pilot(pilot, new_page):
    page = new_page(**SMALL_WINDOW)
    Player(page).open(pilot(task={"episodes": 1}, session={"trials": 1}).url).play_session()
    audit(page)
