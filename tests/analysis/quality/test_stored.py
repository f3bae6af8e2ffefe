import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

from attention_mnist.analysis import export
from attention_mnist.analysis.quality.stored import flag_backlog, refresh_flags
from attention_mnist.core.forget import forget_participant
from attention_mnist.core.sessions.session import open_session
from support import conduct
from support.conduct import play_trial, take_part
from support.studies import Clock, Person


@pytest.fixture
def study(make_study, database_setting):
    return make_study(clock=Clock(), session={"trials": 2}, server={"database": database_setting})


@pytest.fixture
def batch(study):
    return study.open_batch("simulated", 100, trials_only=True)


def stored(study):
    refresh_flags(study)
    with study.database.read() as tx:
        assert flag_backlog(tx) == 0
        return tx.tuples("SELECT session_id, flag FROM flags ORDER BY 1, 2")


def test_whole_sessions_are_flagged_in_an_export_with_no_dashboard(make_study, tmp_path):
    study = make_study(clock=Clock())
    batch, copied = study.open_batch("simulated", 100, trials_only=True), conduct.Attentive(1)
    crowd = [conduct.Attentive(0), conduct.RandomClicker(2), conduct.Speeder(3), conduct.Oracle(4), copied]
    for habits in [*crowd, conduct.Replayer(5, copied)]:
        take_part(study, batch, habits)
    export(study.folder, tmp_path / "out")
    with (tmp_path / "out" / "sessions.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    expected = ["", "aimless_clicks|ignores_evidence", "too_fast", "right_too_soon", *["shared_clicks"] * 2]
    assert [row["flags"] for row in rows] == expected
    assert "in session 5, which began earlier" in rows[5]["flag_explanations"]
    assert not any(row["excluded_reason"] for row in rows)


def test_flags_follow_a_session_as_it_goes(study, batch):
    person = Person(study, batch).join()
    assert stored(study) == []
    play_trial(person, conduct.Speeder(0))
    assert stored(study) == [(1, "too_fast")]
    person.do("events", {"events": [{"nonce": "a", "name": "hidden", "duration_s": 600}]})  # a break
    assert stored(study) == [(1, "too_fast")]
    person.do("events", {"events": [{"nonce": "b", "name": "hidden", "trial": 1, "duration_s": 90}]})
    assert stored(study) == [(1, "away_from_tab"), (1, "too_fast")]


@pytest.mark.parametrize("how", ["withdraws", "is forgotten"])
def test_nothing_is_kept_or_derived_from_someone_who(study, batch, how):
    original = conduct.Speeder(0)
    person = take_part(study, batch, original)
    assert stored(study) == [(1, "too_fast")]
    take_part(study, batch, conduct.Replayer(1, original))
    assert stored(study) == [(1, "shared_clicks"), (1, "too_fast"), (2, "shared_clicks")]
    if how == "withdraws":
        person.do("withdraw")
    else:
        forget_participant(study, person.row()["completion_code"])
    assert stored(study) == []
    with study.database.read() as tx:
        for table in ("click_paths", "flag_checks", "click_summaries"):
            assert tx.tuples(f"SELECT DISTINCT session_id FROM {table}") == [(2,)]


def test_forgetting_erases_what_was_worked_out_without_a_refresh(study, batch):
    person = take_part(study, batch, conduct.Speeder(0))
    tables = ("flags", "flag_checks", "click_paths", "click_summaries")

    def holding():
        with study.database.read() as tx:
            return tuple(table for table in tables if tx.value(f"SELECT count(*) FROM {table}"))

    refresh_flags(study)
    assert holding() == tables
    forget_participant(study, person.row()["completion_code"])
    assert holding() == ()


def test_clicks_are_not_compared_across_kinds(study, batch):
    original = conduct.Attentive(0)
    take_part(study, study.open_batch("pilot", 1, trials_only=True), original)
    take_part(study, batch, conduct.Replayer(1, original))
    assert stored(study) == []


@pytest.mark.parametrize("kind", ["pilot", "rehearsal", "live"])
def test_only_a_simulated_batch_is_let_off_the_servers_clock_and_the_device(study, batch, kind):
    for each in (batch, study.open_batch(kind, 1, trials_only=True)):
        person, habits = Person(study, each).join(), conduct.Attentive(each.id)
        habits.begin(study.sets[0].by_name[person.trial["stimulus"]], person.state["trial"]["classes"])
        for episode in range(1, 13):
            person.click(*habits.cell(episode), duration_s=6)  # while the server's clock stands still
            person.choose(str(habits.choice(episode)[0]))
    assert stored(study) == [(2, "automation"), (2, "too_fast")]


@pytest.mark.parametrize("database_setting", ["postgresql"], indirect=True)  # SQLite has one writer at a time
def test_a_refresh_takes_no_lock_that_a_step_needs(study, batch):
    person = take_part(study, batch, conduct.Speeder(0), trials=1)
    with ThreadPoolExecutor(1) as pool, open_session(study, session_id=person.id):
        assert pool.submit(stored, study).result() == [(1, "too_fast")]


def test_refreshes_at_the_same_time_agree(study, batch):
    original = conduct.Attentive(0)
    for habits in [original, *(conduct.Replayer(seed, original) for seed in (1, 2, 3))]:
        take_part(study, batch, habits, trials=1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(refresh_flags, [study] * 4))
    assert stored(study) == [(session, "shared_clicks") for session in (1, 2, 3, 4)]
