from collections import Counter
from itertools import pairwise

from attention_mnist.core.oversight import exclude_session, restore_session, retire_stimulus
from attention_mnist.core.sessions.coverage import next_stimulus, sessions_needed, stimulus_coverage
from support.studies import Person, api_client, few_stimuli

BARE = {"task": {"episodes": 1}, "check": []}


def coverage(study, kind="live"):
    with study.database.read() as tx:
        return stimulus_coverage(study, tx, kind)


def needed(study):
    with study.database.read() as tx:
        return sessions_needed(study, tx, "live")


def test_trials_under_way_count_as_covered(make_study, digits, database_setting):
    study = make_study(stimulus_set=few_stimuli(digits, 10), server={"database": database_setting}, **BARE)
    batch, client = study.open_batch("live", 99), api_client(study)
    for _ in range(10):
        Person(study, batch, client=client).go_to("trial")
    assert [row.running for row in coverage(study)] == [1] * 10


def test_ties_are_broken_at_random(make_study, database_setting):
    study = make_study(server={"database": database_setting})
    with study.database.write() as tx:
        labels = [next_stimulus(study, tx, "live", participant_id=0).label for _ in range(1000)]
    # Chance gives 100 of each, and 100 repeats, give or take 10.
    assert all(40 < count < 160 for count in Counter(labels).values()) and len(set(labels)) == 10
    assert 40 < sum(first == second for first, second in pairwise(labels)) < 160


def test_an_image_that_nobody_recognises_stops_at_its_cap(make_study, digits):
    study = make_study(
        stimulus_set=few_stimuli(digits, 3),
        coverage={"target": 2},
        session={"trials": 1, "practice": False},
        **BARE,
    )
    batch = study.open_batch("live", 99)
    while needed(study):
        person = Person(study, batch).go_to("trial")
        person.finish(right=person.label != "0")
    assert [(row.state, row.usable, row.failed) for row in coverage(study)] == [
        ("capped", 0, 4),
        ("covered", 2, 0),
        ("covered", 2, 0),
    ]


def test_excluding_frees_slots_and_restoring_fills_them(make_study, digits, database_setting):
    study = make_study(
        stimulus_set=few_stimuli(digits, 2),
        coverage={"target": 1},
        server={"database": database_setting},
        **BARE,
    )
    person = Person(study, study.open_batch("live", 9)).go_to("trial", trials_done=1)
    session_id = person.row()["id"]
    with study.database.write() as tx:
        exclude_session(tx, session_id, "careless")
    person.finish()
    assert (needed(study), [row.usable + row.running for row in coverage(study)]) == (1, [0, 0])
    with study.database.write() as tx:
        restore_session(tx, session_id)
    assert (needed(study), [row.usable for row in coverage(study)]) == (0, [1, 1])


def test_a_retired_image_is_not_given_and_nobody_is_stranded(make_study, digits):
    study = make_study(stimulus_set=few_stimuli(digits, 3), **BARE)
    person = Person(study, study.open_batch("live", 9)).join()
    with study.database.write() as tx:
        retire_stimulus(tx, coverage(study)[0].id, "illegible")
    assert (person.finish()["outcome"], person.state["owed"]["base"]) == ("ended_by_us", "$3.00")
    assert [row.usable for row in coverage(study)] == [0, 1, 1]


def test_test_runs_never_touch_live_coverage(make_study):
    study = make_study(**BARE)
    for kind in ("pilot", "simulated", "rehearsal"):
        Person(study, study.open_batch(kind, 1)).finish()
        assert sum(row.usable for row in coverage(study, kind)) == 10
    assert (needed(study), sum(row.usable for row in coverage(study))) == (180, 0)
