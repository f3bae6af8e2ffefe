"""What the pages say, on both databases."""

import time

import numpy as np
import pytest

from attention_mnist.analysis import load, measure
from attention_mnist.analysis.quality.stored import flag_backlog, refresh_flags
from attention_mnist.core.forget import forget_participant
from attention_mnist.core.payments.budget import money
from attention_mnist.server.dashboard import jobs, wording
from attention_mnist.server.dashboard.click_results import results_of
from support import conduct
from support.conduct import take_part
from support.researcher import Researcher
from support.studies import Clock, Person

VIEWS = ("", "coverage", "results", "sessions", "export", "log", "stimuli/1")


@pytest.fixture
def study(make_study, database_setting):
    return make_study(
        clock=Clock(),
        session={"trials": 4},
        task={"episodes": 3, "first_glimpse": "fixed"},
        coverage={"target": 2},
        pay={"budget_cents": 10_000, "base_pay_cents": 300},
        server={"database": database_setting},
    )


@pytest.fixture
def batch(study):
    return study.open_batch("live", 10)


@pytest.fixture
def researcher(study):
    return Researcher(study)


def test_funnel_and_who_is_active(study, batch, researcher):
    Person(study, batch).arrive()
    Person(study, batch).finish()
    Person(study, batch).go_to("rest", trials_done=2).do("stop")
    Person(study, batch).go_to("trial").do("withdraw")
    failing = Person(study, batch).go_to("check")
    for _ in range(3):
        failing.answer_check(right=False)
    Person(study, batch).join()
    busy = Person(study, batch).go_to("trial")
    study.clock.now_s += 200
    busy.click()
    study.clock.now_s += 7
    page = researcher.read()
    assert (
        "Arrived 7 1 without an answer Consented 6 1 here now 1 withdrew Practice 4 Check 4 1 failed check"
        " First image 3 1 here now Halfway 2 1 stopped early Finished 1"
    ) in page
    assert "Active now 1 2 sessions under way Finished 1 of 6 who began" in page
    assert "instructions 3 min ago" in page
    assert "image 1 of 4 7 s ago" in page


def test_time_to_finish_and_money(study, batch, researcher):
    for _ in range(2):
        person = Person(study, batch).go_to("trial")
        study.clock.now_s += 300
        person.finish()
    with study.database.read() as tx:
        funds = money(tx, study.settings.pay, "live")
    page = researcher.read()
    # 8 responses in 10 minutes, and 292 to come.
    assert "Collected 3% 8 usable responses; the targets lack 292" in page
    assert "Time to finish 6.1 h at 48 responses an hour" in page
    assert (
        f"Spent $0.00 Committed ${funds.committed_cents / 100:.2f} Left ${funds.left_cents / 100:.2f}" in page
    )
    assert "$36.00 without the bonus" in page
    study.clock.now_s += 3600
    assert "too few responses lately" in researcher.read()


def test_low_hourly_pay_is_a_concern(study, batch, researcher):
    person = Person(study, batch).join()
    study.clock.now_s += 3600
    person.finish()
    assert "Base pay comes to $3.00 an hour, below your minimum" in researcher.read()


def assert_same_as_analyze(study):
    refresh_flags(study, "live")
    with study.database.read() as tx:
        [tally] = results_of(study, tx, "live")
        assert flag_backlog(tx, "live") == 0
    measures = measure(load(study.folder, kind="live"))
    assert tally.trials == measures.trials
    assert np.array_equal(tally.clicks, measures.click_maps().sum(axis=1))
    assert np.allclose(tally.accuracy[0] / tally.accuracy[1], measures.curve("accuracy")["value"])


def test_results_match_analyze_through_every_change(study, batch, researcher):
    people = [take_part(study, batch, conduct.Attentive(seed)) for seed in range(5)]
    Person(study, study.open_batch("pilot", 1)).finish()
    late = take_part(study, batch, conduct.Oracle(5), trials=1)
    assert_same_as_analyze(study)
    for change in (
        late.finish,
        lambda: researcher.post("sessions/3/exclude", reason="test"),
        lambda: researcher.post("sessions/3/restore", reason="test"),
        lambda: people[0].do("withdraw"),
        lambda: forget_participant(study, people[1].row()["completion_code"]),
    ):
        change()
        assert_same_as_analyze(study)


def test_complete_trials_may_be_shorter_than_their_rules(study, batch, researcher):
    take_part(study, batch, conduct.Speeder(0))
    take_part(study, batch, conduct.Oracle(1))
    with study.database.write() as tx:
        ids = tx.column("SELECT id FROM trials WHERE session_id = 2 AND number > 0 ORDER BY number")
        for trial_id, episodes in zip(ids, (1, 2), strict=False):
            for table in ("choices", "clicks"):
                tx.run(f"DELETE FROM {table} WHERE trial_id = :id AND episode > :n", id=trial_id, n=episodes)
            tx.run("UPDATE trials SET episodes = :n WHERE id = :id", id=trial_id, n=episodes)
    assert_same_as_analyze(study)
    data = load(study.folder)
    assert data.trials["episodes_done"].tolist()[4:] == [1, 2, 3, 3]
    assert data.trials["usable"].tolist()[4:] == [True] * 4
    assert "too_fast" in data.sessions["flags"][0]
    replay = researcher.read("sessions/2", trial=2)
    assert "Episode 2: chose" in replay
    assert "Episode 3" not in replay
    researcher.post("sessions/1/exclude", reason="leaves only choices that are all exact")
    assert "Accuracy by episode: 100%, 100%, 100%" in researcher.get("results").text


def test_withdrawn_clicks_vanish_before_any_recount(study, batch, researcher):
    person = take_part(study, batch, conduct.Oracle(0))
    assert "4 usable trials" in researcher.read("results")
    person.do("withdraw")
    with study.database.read() as tx:
        assert results_of(study, tx, "live") == []


def test_a_large_backlog_goes_to_another_process(study, batch, researcher, monkeypatch):
    take_part(study, batch, conduct.Speeder(0))
    Person(study, batch).finish()
    monkeypatch.setattr(jobs, "INLINE_TRIALS_WHEN_IDLE", 0)
    monkeypatch.setattr(jobs, "refresh_flags", None)  # not in this process
    assert "being counted" in researcher.read("results")
    assert "Checking more sessions" in researcher.read("sessions")
    deadline = time.monotonic() + 120
    while "usable trials" not in researcher.read("results") or "Checking" in researcher.read("sessions"):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    assert "too fast" in researcher.read("sessions")


def test_kinds_are_never_mixed(study, batch, researcher):
    pilot = take_part(study, study.open_batch("pilot", 1), conduct.Speeder(0), feedback="from a pilot")
    assert "Nobody has arrived yet" in researcher.read()
    assert "from a pilot" in researcher.read(kind="pilot")
    assert "appear after the first usable trial" in researcher.read("results")
    found = researcher.read("sessions", q=pilot.row()["completion_code"])
    assert "0 live sessions. 1 pilot session matches." in found
    assert "Pilot sessions" in researcher.read("sessions/1", kind="live")


def test_recruiter_ids_and_tokens_appear_nowhere(study, batch, researcher):
    person = take_part(study, batch, conduct.Attentive(0), feedback="Thanks! a1worker77")
    with study.database.write() as tx:
        tx.run("DELETE FROM identities")
        tx.run("INSERT INTO identities VALUES (1, 'link', 'A1WORKER77', 'ASSIGNED99', '{}')")
    pages = "".join(researcher.get(view).text for view in (*VIEWS, "sessions/1")).upper()
    assert "THANKS! [ID REMOVED]" in pages
    assert not [each for each in ("A1WORKER77", "ASSIGNED99", person.token.upper()) if each in pages]
    assert "No session matches" in researcher.read("sessions", q="A1WORKER77")


def test_an_id_in_a_reason_is_never_stored(study, batch, researcher):
    take_part(study, batch, conduct.Attentive(0))
    with study.database.write() as tx:
        tx.run("DELETE FROM identities")
        tx.run("INSERT INTO identities VALUES (1, 'link', 'A1WORKER77', '', '{}')")
    form = {"form_key": researcher.form_key, "reason": "A1WORKER77 is a bot"}
    researcher.client.post("/dashboard/sessions/1/exclude", data=form)
    with study.database.write() as tx:
        tx.run("DELETE FROM identities")  # as `forget --identities` does
    for view in ("log", "sessions/1"):
        assert "[id removed] is a bot" in researcher.read(view)
    assert load(study.folder).sessions["excluded_reason"].tolist() == ["[id removed] is a bot"]


@pytest.mark.parametrize("status", ["withdrew", "forgotten"])
def test_the_gone_show_no_data(study, batch, researcher, status):
    person = take_part(study, batch, conduct.Speeder(0), feedback="my own words")
    code = person.row()["completion_code"]
    assert "too fast" in researcher.read("sessions/1")
    if status == "withdrew":
        person.do("withdraw")
    else:
        forget_participant(study, code)
    pages = " ".join(researcher.read(view) for view in (*VIEWS, "sessions/1"))
    assert status in researcher.read("sessions")
    assert not [each for each in ("my own words", "too fast", code, "Episode") if each in pages]
    assert "data:image" not in researcher.get("sessions/1").text


def test_bad_input_changes_nothing(study, batch, researcher):
    person = Person(study, batch).go_to("trial")
    for text in ("%", "p_", "!", "\0x'", "9" * 5000):
        assert "No session matches" in researcher.read("sessions", q=text)
    for page in ("0", "x", "9" * 30):
        assert all(researcher.read(view, page=page) for view in ("sessions", "coverage", "log"))
    assert "no such trial" in researcher.read("sessions/1", trial="9" * 30)
    missing = [
        researcher.get(path) for path in ("sessions/2", f"sessions/{10**30}", "stimuli/999", "trials/9")
    ]
    missing += [
        researcher.get("sessions", show="x"),
        researcher.get(kind="x"),
        researcher.get("coverage", set="x"),
    ]
    assert {each.status_code for each in missing} == {404}
    refused = [researcher.post("sessions/1/exclude", reason=reason) for reason in (" ", "\0", "x" * 501)]
    refused += [researcher.post("sessions/2/exclude", reason="x"), researcher.post("stimuli/999/retire")]
    assert {each.status_code for each in refused} == {400}
    assert person.row()["excluded_reason"] is None


@pytest.mark.parametrize(
    ("seconds", "text"), [(-1, "0 s"), (89, "89 s"), (600, "10 min"), (9000, "2.5 h"), (864_000, "10 days")]
)
def test_durations(seconds, text):
    assert wording.duration(seconds) == text


def test_a_hundred_percent_means_all():
    assert [wording.percent(part, 1000) for part in (0, 999, 1000)] == ["0%", "99%", "100%"]
