"""Trials that end when sure or by the clock, descriptions and ratings, through the API."""

import pytest

from attention_mnist.core.forget import forget_participant
from support.glimpses import decoded
from support.pictures import picture_study
from support.studies import Clock, Person, dump, pass_time

TIMED = {"limit": "time", "viewing_s": 10, "glimpses": "stay"}
WORDS = "A cat asleep on a red sofa"


def playing(study):
    return Person(study, study.open_batch("pilot", 1, trials_only=True)).join()


def once(person, name, **body):
    """A step, whose repeat gets the same answer and changes nothing."""
    body = {"trial": 1, **body}
    reply, stored = person.do(name, body), dump(person.study)
    assert (person.do(name, body), dump(person.study)) == (reply, stored)
    return reply


def refusal(person, name, **body):
    stored = dump(person.study)
    response = person.send(name, {"trial": 1, **body})
    assert dump(person.study) == stored
    return response.status_code


def closing(person):
    return tuple(person.row("SELECT stopped, viewed_s, description, confidence FROM closings").values())


def test_a_final_answer_scores_the_remaining_episodes_and_is_rated(make_study):
    person = playing(make_study(task={"ending": "when_sure", "confidence_levels": 5}, clock=Clock()))
    person.click()
    person.choose(*"0123456789")
    person.click()
    assert refusal(person, "rate", confidence=3) == 409
    trial = once(person, "choose", episode=2, classes=[person.label], sure=True, viewed_s=4.5)["trial"]
    assert trial["step"] == person.do("state")["trial"]["step"] == "rate"
    assert refusal(person, "click", episode=3, x_px=5, y_px=5) == 409
    assert refusal(person, "rate", confidence=6) == refusal(person, "rate", confidence=0) == 400
    assert once(person, "rate", confidence=4)["result"]["score"] == pytest.approx(11.1)
    assert refusal(person, "rate", confidence=5) == 409
    assert closing(person) == (1, 4.5, None, 4)
    assert (person.trial["status"], person.trial["episodes"]) == ("complete", 2)


def test_the_papers_rules_allow_no_early_end(make_study):
    person = playing(make_study())
    assert refusal(person, "stop-viewing") == refusal(person, "describe", description=WORDS) == 400
    person.click()
    assert refusal(person, "choose", episode=1, classes=["1"], sure=True) == 400


def test_viewing_time_starts_at_the_first_paint_and_only_then(make_study):
    study = picture_study(make_study, task=TIMED, clock=Clock())
    person = playing(study)
    pass_time(study, 20)  # the picture is slow to arrive
    painted_at_s = once(person, "begin")["trial"]["painted_at_s"]
    assert painted_at_s == study.clock()
    pass_time(study, 9)
    assert once(person, "begin")["trial"]["painted_at_s"] == painted_at_s
    assert person.click()["trial"]["glimpses"]
    assert person.row("SELECT time_s FROM clicks") == {"time_s": 9}
    pass_time(study, 1.5)
    assert refusal(person, "click", episode=2, x_px=5, y_px=5) == 409


def test_a_click_made_in_time_is_stored_however_late_it_comes_but_shows_nothing(make_study):
    study = picture_study(make_study, task=TIMED, clock=Clock())
    person = playing(study)
    person.click(time_s=1.0)
    pass_time(study, 60)
    for trial in (person.click(5, 5, time_s=9.99)["trial"], person.do("state")["trial"]):
        assert (trial["hidden"], trial["glimpses"], len(trial["clicks"])) == (True, [], 2)
    assert not once(person, "click", episode=1, x_px=14.5, y_px=12.5)["trial"]["glimpses"]
    assert (decoded(person.send("canvas.png").content) == 128).all()
    assert refusal(person, "click", episode=3, x_px=5, y_px=5, time_s=10.01) == 409
    assert once(person, "stop-viewing", viewed_s=61)["result"] == {"number": 1, "status": "complete"}
    assert closing(person) == (1, 10, None, None)
    assert (person.trial["right_at_end"], person.trial["score"]) == (1, 0)


def test_a_click_keeps_its_choice_when_time_is_up(make_study):
    study = make_study(task=TIMED, clock=Clock())
    person = playing(study)
    person.click(time_s=9.0)
    trial = once(person, "stop-viewing")["trial"]
    assert (trial["step"], trial["hidden"], set(trial["canvas"])) == ("choose", True, {"A"})
    assert person.choose(person.label)["result"]["score"] == 12


@pytest.mark.parametrize(("clicks", "usable"), [(1, 0), (2, 1)])
def test_a_trial_without_an_answer_is_usable_with_enough_clicks(make_study, clicks, usable):
    person = playing(picture_study(make_study, task={"ending": "when_sure"}))
    for col in range(clicks):
        person.click(col=col)
    person.do("stop-viewing", {"trial": 1})
    assert (person.trial["status"], person.trial["right_at_end"]) == ("complete", usable)


def test_the_last_glimpse_is_seen_before_the_trial_ends(make_study):
    person = playing(picture_study(make_study, task={"episodes": 2}, clock=Clock()))
    person.click()
    assert refusal(person, "stop-viewing") == 400
    trial = once(person, "click", episode=2, x_px=9, y_px=9)["trial"]
    assert (trial["step"], len(trial["glimpses"])) == ("end", 1)
    assert refusal(person, "click", episode=3, x_px=5, y_px=5) == 409
    assert once(person, "stop-viewing")["stage"] == "rest"


def test_a_description_is_checked_stored_and_erased(database_setting, make_study):
    task = {"response": "description", "episodes": 2, "confidence_levels": 2}
    study = picture_study(make_study, task=task, clock=Clock(), server={"database": database_setting})
    person = playing(study)
    person.click()
    assert refusal(person, "describe", description=WORDS) == 409
    person.click(col=50)
    for faulty in ("A cat" + " " * 30 + "!", "\0" * 30, "x" * 5001):
        assert refusal(person, "describe", description=faulty) == 400
    assert once(person, "describe", description=f" {WORDS}\n")["trial"]["step"] == "rate"
    assert refusal(person, "describe", description=WORDS + "!") == 409
    once(person, "rate", confidence=1)
    assert closing(person) == (0, None, WORDS, 1)
    person.do("withdraw")
    assert closing(person)[2] is None
    forget_participant(study, person.row("SELECT pseudonym FROM participants")["pseudonym"])
    assert dump(study)["closings"] == []
