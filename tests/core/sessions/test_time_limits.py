import pytest

from attention_mnist.core.sessions.expiry import end_expired
from support.studies import Clock, Person, dump, pass_time


@pytest.fixture
def study(make_study, database_setting):
    study = make_study(
        clock=Clock(), task={"episodes": 2}, session={"trials": 2}, server={"database": database_setting}
    )
    end_expired(study)
    return study


@pytest.fixture
def person(study):
    return Person(study, study.open_batch("live", 5)).go_to("trial")


def counts(person):
    sums = person.row("SELECT sum(running) AS running, sum(failed) AS failed FROM coverage")
    return sums["running"], sums["failed"]


def test_a_trial_that_runs_out_of_time_keeps_its_points_and_the_session_goes_on(study, person):
    person.click()
    pass_time(study, 360)
    person.choose(person.label)
    pass_time(study, 0.01)
    before, late = dump(study), person.send("click", person.at(x_px=5, y_px=5))
    assert (late.status_code, late.json()["message"]) == (409, "The time for this image is up.")
    assert dump(study) == before
    assert person.do("state")["result"] == {"number": 1, "status": "timed_out", "score": 1, "max_score": 2}
    assert counts(person) == (0, 1)
    assert (person.finish()["outcome"], person.state["owed"]["base"]) == ("finished", "$3.00")


def test_an_abandoned_trial_frees_its_slot_long_before_the_session_ends(study, person):
    assert counts(person) == (1, 0)
    pass_time(study, 400)
    end_expired(study)
    assert (person.trial["status"], counts(person), person.row()["outcome"]) == ("abandoned", (0, 0), None)
    pass_time(study, 1761)
    end_expired(study)
    assert person.row()["outcome"] == "vanished"


@pytest.mark.parametrize("upkeep_comes_first", [True, False])
def test_an_outage_costs_nobody_their_time_their_bonus_or_their_session(study, person, upkeep_comes_first):
    resting = Person(study, study.open_batch("live", 5)).go_to("rest", trials_done=1)
    pass_time(study, 300)
    study.clock.now_s += 5 * 3600
    if upkeep_comes_first:
        end_expired(study)
    assert person.do("state")["stage"] == "trial"
    person.click()
    end_expired(study)
    assert person.do("state")["trial"]["deadline_at_s"] == study.clock() + 60
    assert (person.finish()["outcome"], person.state["score"]) == ("finished", 4)
    assert resting.finish()["outcome"] == "finished"


def test_an_outage_revives_no_trial_whose_time_was_up_before_it(study, person):
    pass_time(study, 361)
    study.clock.now_s += 20
    assert person.send("click", person.at(x_px=5, y_px=5)).status_code == 409
    end_expired(study)
    assert person.do("state")["result"]["status"] == "timed_out"


def test_time_runs_out_on_a_server_without_upkeep(study, person):
    person.play_trial()
    study.clock.now_s += 100
    person.advance()
    study.clock.now_s += 361
    assert person.do("state")["result"]["status"] == "timed_out"


@pytest.mark.parametrize("reported_first", [True, False])
def test_a_lost_connection_interrupts_the_trial(study, person, reported_first):
    pass_time(study, 361)
    if not reported_first:
        person.do("state")
    for _ in range(2):
        person.do("events", {"events": [{"nonce": "n", "name": "offline", "trial": 1, "duration_s": 300}]})
    assert person.do("state")["result"]["status"] == "interrupted"
    assert (counts(person), len(dump(study)["events"])) == ((0, 0), 1)


def test_closing_the_page_after_the_last_trial_is_still_finishing(study, person):
    person.go_to("questionnaire")
    pass_time(study, 1801)
    end_expired(study)
    assert person.do("state")["outcome"] == "finished" and person.state["questions"]
    for vision in ("Yes", "No"):  # late answers are stored, and never overwritten
        assert "questions" not in person.do("questionnaire", {"answers": {"vision": vision}})
    assert person.row()["answers"] == '{"vision": "Yes"}'


def test_late_answers_are_not_stored_after_a_withdrawal(study, person):
    person.go_to("questionnaire").do("withdraw")
    person.do("questionnaire", {"answers": {"vision": "Yes"}, "feedback": "late"})
    assert (person.row()["answers"], person.row()["feedback"]) == (None, None)


@pytest.mark.parametrize("upkeep_closes_the_image", [True, False])
@pytest.mark.parametrize(
    ("stage", "trials_done", "owed_cents", "score"),
    [
        ("instructions", 0, 0, 4),
        ("practice", 0, 0, 4),
        ("check", 0, 0, 4),
        ("trial", 0, 0, 2),
        ("rest", 1, 150, 4),
        ("trial", 1, 150, 2),
    ],
)
def test_whoever_vanished_can_go_on_to_the_end(
    study, stage, trials_done, owed_cents, score, upkeep_closes_the_image
):
    person = Person(study, study.open_batch("live", 5)).go_to(stage, trials_done=trials_done)
    for seconds in (400, 1761) if upkeep_closes_the_image else (2161,):
        pass_time(study, seconds)
        end_expired(study)
    assert (person.do("state")["outcome"], person.state["owed_cents"]["base"]) == ("vanished", owed_cents)
    assert person.do("go-on")["stage"] == ("rest" if stage in ("practice", "trial") else stage)
    assert person.state["expires_at_s"] == study.clock() + 1800
    done = person.finish()
    assert (done["outcome"], done["owed_cents"]["base"], done["score"]) == ("finished", 300, score)
    assert (person.row()["check_attempts"], counts(person)) == (1, (0, 0))


def test_nobody_goes_on_after_withdrawing(study, person):
    pass_time(study, 2161)
    end_expired(study)
    person.do("withdraw")
    assert person.send("go-on").json()["error"] == "cannot_go_on"


def test_the_browsers_times_and_the_servers_are_stored_apart(study, person):
    started_s = study.clock()
    person.click(duration_s=9, time_to_click_s=1.5, wait_s=0.25)
    pass_time(study, 7)
    person.choose("1", time_to_choose_s=2.5, wait_s=4)
    person.click(row=3, col=20)
    with study.database.read() as tx:
        clicks = tx.tuples(
            "SELECT row, col, x_px, y_px, duration_s, time_to_click_s, wait_s, clicked_at_s FROM clicks"
            " WHERE trial_id = :id ORDER BY episode",
            id=person.trial["id"],
        )
    assert clicks == [
        (12, 14, 145, 125, None, 1.5, 0.25, started_s),  # a first click has none before it
        (3, 20, 205, 35, None, None, None, started_s + 7),
    ]
    choice = person.row("SELECT * FROM choices ORDER BY trial_id DESC")
    assert (choice["time_to_choose_s"], choice["wait_s"], choice["chosen_at_s"]) == (2.5, 4, started_s + 7)


def test_people_are_told_how_long_a_pause_may_be_before_it_costs_them_their_pay(make_study):
    study = make_study(task={"episodes": 2}, session={"trials": 2, "idle_limit_s": 600})
    person = Person(study, study.open_batch("live", 5))
    assert "pause for more than 10 minutes" in person.arrive().json()["consent"]["html"]
    assert person.go_to("rest", trials_done=1).state["terms"]["idle_limit_s"] == 600
