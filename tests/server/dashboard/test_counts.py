"""One number for one thing: the dashboard, `status` and an export, against counts made by hand."""

import json
import re
from dataclasses import replace

import pandas as pd
import pytest

from attention_mnist.analysis import analyze, export, load
from attention_mnist.analysis.exports.manifest import FORMATS
from attention_mnist.core import oversight
from attention_mnist.core.forget import forget_participant
from attention_mnist.core.recruiting.recruiter import Arrival, OpenLink
from attention_mnist.core.stimuli.exclusions import with_exclusions
from attention_mnist.core.store.batches import update_details
from support.analysis import run
from support.researcher import Researcher
from support.studies import Clock, Person, api_client, edit_settings, few_stimuli, pass_time


class Unconfirmed(OpenLink):
    def arrive(self, batch, query):
        return Arrival("FORGED", provisional=True)


def status(study):
    """Its words, and its JSON for the live sessions."""
    as_json = json.loads(run("status", study.folder, "--json").stdout)
    return " ".join(run("status", study.folder).stdout.split()), as_json["kinds"]["live"]


@pytest.fixture
def study(make_study, digits, database_setting):
    """Everyone gets the same three images."""
    return make_study(
        stimulus_set=few_stimuli(digits, 3),
        clock=Clock(),
        task={"episodes": 1},
        coverage={"target": 50},
        server={"database": database_setting},
    )


@pytest.fixture
def batch(study):
    return study.open_batch("live", 20)


def test_every_trial_and_session_is_counted_once_and_alike(study, batch, tmp_path):
    people = [Person(study, batch) for _ in range(7)]
    people.append(Person(study, batch, client=api_client(study, {"link": Unconfirmed()})))
    for person in people:
        person.finish(right=person is not people[3])
    with study.database.write() as tx:
        for session_id in (5, 6):
            oversight.exclude_session(tx, session_id, "Asleep")
    people[5].do("withdraw")
    forget_participant(study, people[6].row()["completion_code"])
    Person(study, batch).go_to("trial").do("stop")
    late = Person(study, batch).go_to("trial")
    pass_time(study, 370)
    late.do("state")
    late.advance()
    Person(study, study.open_batch("pilot", 1)).finish()
    with study.database.write() as tx:
        oversight.retire_stimulus(tx, 1)
    edit_settings(study, target=2)

    # Three people got three images right: two of each towards a target, and one image is retired.
    not_usable = {"session_excluded": 3, "session_provisional": 3, "wrong_last_choice": 3}
    not_usable |= {"abandoned": 1, "running": 1, "timed_out": 1}
    reasons = "3 in excluded sessions, 3 in provisional sessions, 3 with a wrong last choice, 1 abandoned"
    sessions = {"finished": 6, "stopped_early": 1, "under_way": 1}
    words, live = status(study)
    assert live["sessions"] == sessions | {"withdrew": 1, "forgotten": 1}
    assert (live["trials"], live["not_usable"], live["provisional"], live["excluded"]) == (
        21,
        not_usable,
        1,
        1,
    )
    assert live["usable_trials"] == live["coverage"]["usable_responses"] == 9
    assert "9 usable of 21 trials; of the usable, 2 beyond a target, 3 on retired stimuli" in words
    assert f"Not usable {reasons}" in words
    assert "the trials of 2 sessions withdrawn or forgotten" in words

    done = json.loads(run("export", study.folder, "--out", tmp_path / "out", "--json").stdout)
    assert (done["trials"], done["usable_trials"]) == (21, 9)
    assert (done["not_usable"], done["sessions"]) == (not_usable, sessions)
    assert f"Not usable: {reasons}" in run("export", study.folder, "--out", tmp_path / "out").stdout
    assert analyze(study.folder).headline()["trials"] == 9

    researcher = Researcher(study)
    page = researcher.read()
    assert "Finished 6 of 10 who began Collected 100% 9 usable responses" in page
    assert (
        "21 trials Usable 9 towards a target 4 beyond a target 2 on retired stimuli 3 Not usable 12" in page
    )
    assert "Consented 10 1 forgotten 1 withdrew" in page
    assert "9 usable trials" in researcher.read("results")
    for show, number in (live["sessions"] | {"provisional": 1, "excluded": 1}).items():
        assert f"{number} live session" in researcher.read("sessions", show=show.replace("stopped", "left"))

    with study.database.write() as tx:
        oversight.confirm_session(tx, 8)
    assert status(study)[1]["usable_trials"] == load(study.folder).trials["usable"].sum() == 12
    assert "12 usable responses" in researcher.read()
    assert "12 usable trials" in researcher.read("results")


def test_only_those_who_said_no_declined(study):
    batch = study.open_batch("live", 1)
    people = [Person(study, batch) for _ in range(7)]
    for person in people:
        person.arrive()
    assert [person.consent().status_code == 200 for person in people[:3]] == [True, False, False]
    people[3].do("decline", people[3].arrival)
    assert Person(study, batch).arrive().json()["error"] == "full"  # before the consent page
    assert "Arrived 7 3 without an answer 2 turned away 1 declined Consented 1" in Researcher(study).read()
    assert "Arrivals 7: 1 consented, 3 without an answer, 2 turned away, 1 declined" in status(study)[0]


def test_the_flagged_are_as_many_as_their_list(study, batch):
    for _ in range(2):
        Person(study, batch).finish()  # names no input device
    researcher = Researcher(study)
    researcher.post("sessions/1/exclude", reason="A script")
    assert "1 session of 2 is flagged" in researcher.read()
    for show in ("flagged", "automation"):
        assert "1 live session." in researcher.read("sessions", show=show)


def test_status_says_what_is_paused(study, batch):
    assert "paused" not in status(study)[0]
    with study.database.write() as tx:
        oversight.set_entry_paused(tx, True)
        update_details(tx, batch.id, limit=0)
    words, live = status(study)
    assert live["entry_paused"]
    assert "Entry is paused" in words
    assert "Batch 1 link, 20 places, 0 taken, paused, because the budget has no room" in words
    assert "Batch 1 is paused, because the budget has no room" in Researcher(study).read()


def test_a_study_that_gave_up_on_a_stimulus_is_not_done(study, batch):
    edit_settings(study, target=1)
    hard = study.sets[0].stimuli[1]
    for _ in range(2):
        person = Person(study, batch).go_to("trial")
        while person.state["trials_done"] < 3:
            person.go_to("trial").play_trial(right=person.label != hard.label)
        person.finish()
    researcher = Researcher(study)
    page = researcher.read()
    assert "Collected 67% 4 usable responses; the targets lack 1" in page
    assert "Time to finish Ended short 1 stimulus was given up" in page
    assert f"Given up short of the target: {hard.name}" in page
    assert f"{hard.name} has 0 of 1" in researcher.read("coverage")
    words, live = status(study)
    assert f"Given up 1, missed too often: {hard.name}" in words
    assert live["coverage"]["given_up_stimuli"] == [hard.name]


def test_an_image_taken_out_of_its_set_keeps_its_page_and_is_marked(make_study, digits, tmp_path):
    study = make_study(task={"episodes": 1}, session={"trials": 2})
    Person(study, study.open_batch("live", 1)).finish()
    with study.database.write() as tx:
        taken_out, kept = (name for (name,) in tx.tuples("SELECT stimulus FROM trials WHERE number > 0"))
        unseen = tx.all("SELECT id, name FROM stimuli WHERE name NOT IN (SELECT stimulus FROM trials)")[0]
        oversight.retire_stimulus(tx, unseen["id"])
    with_exclusions(digits, [taken_out]).save(study.folder / "stimuli" / "mnist.npz")
    study.refresh()

    researcher = Researcher(study)
    [link] = re.findall(r'href="/dashboard/(stimuli/\d+)', researcher.get("sessions/1").text)
    assert f"{taken_out} retired" in researcher.read(link)
    assert "No longer in the set" in researcher.read(link)
    assert "2 usable of 2 trials; of the usable, 1 on retired stimuli" in status(study)[0]
    for format in FORMATS:
        again = load(export(study.folder, tmp_path / format, format).folder)
        assert dict(again.trials[["stimulus", "retired"]].to_numpy()) == {taken_out: True, kept: False}
    for table in ("csv/stimuli.csv", "attentionmnist/stimulus_names.csv"):
        assert set(pd.read_csv(tmp_path / table).query("retired == 1")["stimulus"]) == {
            taken_out,
            unseen["name"],
        }


def test_a_new_image_under_an_old_name_is_not_retired_with_it(study, batch):
    Person(study, batch).finish()
    first, *others = study.sets[0].items
    changed = replace(study.sets[0], items=(replace(first, image=255 - first.image), *others))
    changed.save(study.folder / "stimuli" / "mnist.npz")
    study.refresh()
    Person(study, batch).finish()
    trials = load(study.folder).trials
    assert trials.query("retired")[["session", "stimulus"]].to_numpy().tolist() == [[1, first.name]]
