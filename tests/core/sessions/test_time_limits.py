import pytest

from attention_mnist.core.upkeep import keep_up
from support.studies import Clock, Person, dump, pass_time


@pytest.fixture
def study(make_study, database_setting):
    study = make_study(
        clock=Clock(), task={"episodes": 2}, session={"trials": 2}, server={"database": database_setting}
    )
    keep_up(study)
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
    keep_up(study)
    assert (person.trial["status"], counts(person), person.row()["outcome"]) == ("abandoned", (0, 0), None)
    pass_time(study, 1761)
    keep_up(study)
    assert person.row()["outcome"] == "vanished"


@pytest.mark.parametrize("upkeep_comes_first", [True, False])
def test_an_outage_interrupts_the_trial_and_costs_nobody_their_session(study, person, upkeep_comes_first):
    resting = Person(study, study.open_batch("live", 5)).go_to("rest", trials_done=1)
    study.clock.now_s += 5 * 3600
    if upkeep_comes_first:
        keep_up(study)
    assert person.do("state")["result"]["status"] == "interrupted"
    keep_up(study)
    assert counts(person) == (0, 0)
    assert person.finish()["outcome"] == resting.finish()["outcome"] == "finished"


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
    keep_up(study)
    assert person.do("state")["outcome"] == "finished"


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
