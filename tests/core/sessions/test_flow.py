import json

import pytest

from attention_mnist.core.oversight import end_batch_sessions
from support.studies import Person, dump


@pytest.fixture
def study(make_study, database_setting):
    return make_study(
        task={"episodes": 2},
        session={"trials": 3},
        pay={"base_pay_cents": 100, "bonus_cents_per_point": 1.5},
        server={"database": database_setting},
    )


@pytest.fixture
def person(study):
    return Person(study, study.open_batch("live", 5)).join()


def test_a_whole_session_in_order_with_every_request_sent_twice_and_again_at_the_end(study, person):
    sent, send = [], person.send

    def send_twice(name, body=None):
        first, stored = send(name, body), dump(study)
        assert send(name, body).content == first.content
        assert dump(study) == stored
        sent.append((name, body, person.state["stage"]))
        return first

    person.send = send_twice
    done = person.finish()
    stages = [stage for name, _, stage in sent if name not in ("click", "choose") or stage == "rest"]
    assert stages == [
        "practice",
        "rest",
        "check",
        "rest",
        *["trial", "rest"] * 3,
        "questionnaire",
        "debrief",
        "done",
    ]
    assert (done["outcome"], done["score"]) == ("finished", 6)  # the practice image earns nothing
    assert done["owed"] == {"base": "$1.00", "bonus": "$0.09"}
    stored = dump(study)
    assert {send(name, body).status_code for name, body, _ in sent} == {200}
    assert dump(study) == stored
    assert send("state").json()["code"] == done["code"]


def test_a_late_copy_of_an_earlier_step_does_not_start_a_trial(person):
    after_practice = {
        key: person.go_to("rest").state[key] for key in ("stage", "trials_done", "check_attempts")
    }
    person.go_to("check").answer_check()
    assert person.do("advance", after_practice)["stage"] == "rest"


def test_practice_is_on_an_image_outside_the_study_and_shows_the_answer(person, digits):
    result = person.go_to("rest").state["result"]
    assert digits.by_name[person.trial["stimulus"]].role == "practice"
    assert (result["label"], [episode["score"] for episode in result["episodes"]]) == (person.label, [1, 1])


@pytest.mark.parametrize(
    ("kind", "feedback", "shown"),
    [("live", "total", {"score"}), ("live", "none", set()), ("pilot", "none", {"score", "label", "image"})],
)
def test_what_is_shown_after_a_trial(make_study, kind, feedback, shown):
    study = make_study(task={"episodes": 1, "feedback": feedback})
    result = Person(study, study.open_batch(kind, 1)).go_to("rest", trials_done=1).state["result"]
    assert result.keys() & {"score", "label", "image"} == shown


def test_reloading_does_not_escape_a_failed_check(person):
    person.go_to("check")
    for attempt in (1, 2, 3):
        assert person.do("state")["check"]["attempt"] == attempt
        assert all(
            question.keys() == {"question", "options"} for question in person.state["check"]["questions"]
        )
        person.answer_check(right=False)
    assert person.do("check", {"attempt": 3, "answers": [1, 2]})["outcome"] == "failed_check"
    assert person.send("check", {"attempt": 4, "answers": [1, 2]}).status_code == 409
    assert person.finish()["owed"] == {"base": "$0.34", "bonus": "$0.00"}


def test_stopping_pays_for_the_trials_done_and_the_points_so_far(person):
    person.go_to("trial", trials_done=2).click()
    person.choose(person.label)
    assert person.do("stop")["outcome"] == "stopped_early"
    assert (person.trial["status"], person.trial["standing"]) == ("abandoned", "void")
    assert person.finish()["owed"] == {"base": "$0.67", "bonus": "$0.08"}


def test_stopping_after_the_last_trial_is_finishing(person):
    assert person.go_to("questionnaire").do("stop")["outcome"] == "finished"


def test_whoever_we_cut_short_is_owed_full_base_pay(study, person):
    person.go_to("trial", trials_done=1)
    assert end_batch_sessions(study, person.row()["batch_id"]) == 1
    assert person.do("state")["outcome"] == "ended_by_us"
    assert person.finish()["owed"] == {"base": "$1.00", "bonus": "$0.03"}


def test_withdrawing_frees_the_slots_and_keeps_the_pay(person):
    person.go_to("questionnaire").do("questionnaire", {"answers": {"vision": "Yes"}, "feedback": "private"})
    owed = person.finish()["owed"]
    assert (person.do("withdraw")["withdrawn"], person.state["owed"]) == (True, owed)
    assert person.row("SELECT sum(usable) AS usable FROM coverage")["usable"] == 0
    assert (person.row()["answers"], person.row()["feedback"]) == (None, None)


def test_questionnaire_answers_are_checked_and_never_overwritten(make_study, database_setting):
    questions = [
        {"id": "age", "question": "Age?", "type": "number", "required": True},
        {"id": "hand", "question": "Hand?", "options": ["left", "right"]},
        {"id": "note", "question": "Note?", "type": "text"},
    ]
    study = make_study(
        task={"episodes": 1},
        session={"trials": 1},
        questionnaire=questions,
        server={"database": database_setting},
    )
    person = Person(study, study.open_batch("live", 1)).go_to("questionnaire")
    for answers, named in [({}, "Age?"), ({"age": "inf"}, "Age?"), ({"age": 3, "hand": "both"}, "Hand?")]:
        refusal = person.send("questionnaire", {"answers": answers})
        assert refusal.status_code == 400 and named in refusal.json()["message"]
    person.do("questionnaire", {"answers": {"age": " 31 ", "note": "<b>é\0"}, "feedback": "fun\0"})
    person.do("questionnaire", {"answers": {"age": 99}})
    assert (json.loads(person.row()["answers"]), person.row()["feedback"]) == (
        {"age": 31, "note": "<b>é"},
        "fun",
    )


def test_practice_and_check_can_be_left_out(make_study):
    study = make_study(session={"practice": False}, check=[])
    assert Person(study, study.open_batch("live", 1)).join().advance()["trial"]["number"] == 1
