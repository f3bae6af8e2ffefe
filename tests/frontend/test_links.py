"""Links as they really arrive, and computers that people share."""

from playwright.sync_api import expect

from support.player import Player
from support.studies import Roster


def reopen(page, url):
    return Player(page.context.new_page()).open(url)


def test_trackers_and_punctuation_change_nothing_and_a_seat_does(live, page):
    scene = live()
    Player(page).open(scene.url + "?fbclid=one").consent()
    for ending in ("?fbclid=two&utm_source=x", ".", ")./", "%E3%80%82?gclid=3", "?"):
        assert reopen(page, scene.url + ending).stage == "instructions"
    reopen(page, scene.url + "?seat=2&room=b").consent()
    assert reopen(page, scene.url + "?room=b&amp;igshid=4&amp;seat=2.").stage == "instructions"
    assert len(scene.rows("sessions")) == 2


def test_a_parameter_that_the_study_names_is_kept_even_if_it_is_a_tracker(live, page):
    scene = live(links={"parameters": ["utm_source", "group"]})
    Player(page).open(scene.url + "?utm_source=poster&seat=2&group=007.").consent()
    assert scene.column("sessions", "parameters") == ['{"utm_source": "poster", "group": "007"}']


def test_the_next_person_can_leave_an_unfinished_session_alone(brief, page):
    scene = brief()
    first = Player(page).open(scene.url).play_session(until="trial")
    expect(first.reload().button("not_you")).to_have_count(0)
    second = reopen(page, scene.url).reload()
    assert second.position == (1, 1, "click")
    second.press("not_you")
    assert second.stage == "consent"
    assert reopen(page, scene.url).stage == "trial"  # a slip loses nothing
    second.consent()

    assert scene.column("sessions", "stage") == ["trial", "instructions"]
    assert (first.reload().stage, second.reload().stage) == ("trial", "instructions")


def test_an_ended_session_is_shown_only_to_whoever_says_that_it_is_theirs(brief, page):
    scene = brief()
    left_open = reopen(page, scene.url)
    code = Player(page).open(scene.url).play_session().code
    left_open.consent()
    again = reopen(page, scene.url).reload()
    for player in (left_open, again):
        assert player.stage == "whose" and code not in player.page.content()
        expect(player.button("withdraw")).to_have_count(0)
    again.press("whose_mine")
    assert again.reload().code == code

    left_open.press("whose_other")
    assert left_open.play_session().code != code
    left_open.press("not_you")
    left_open.consent()
    assert scene.column("sessions", "outcome") == ["finished", "finished", None]


def test_back_does_not_show_the_last_persons_code(brief, page):
    scene = brief()
    player = Player(page).open(scene.url)
    code = player.play_session().code
    page.goto("about:blank")
    player.open(scene.url).press("whose_other")
    player.consent()
    page.go_back()
    page.go_back()
    expect(player.button("whose_mine")).to_be_visible()
    assert code not in page.content()


def test_a_link_that_names_its_person_asks_nothing(brief, page):
    scene = brief(recruiter=Roster(), recruiter_name="connect")
    code = Player(page).open(scene.url + "?worker=W1").play_session().code
    again = reopen(page, scene.url + "?worker=W1.")
    assert again.code == code
    expect(again.button("not_you")).to_have_count(0)
