"""The dashboard, `status` and an export, for a study whose trials have no clicks."""

from dataclasses import replace

import pytest

from attention_mnist.analysis import export, load
from attention_mnist.core.recruiting.batches import create_batch
from attention_mnist.core.task_registry import TASKS
from support import quiz
from support.researcher import Researcher
from support.stored import command, csv_rows
from support.studies import Person


@pytest.fixture
def study(make_study, monkeypatch):
    monkeypatch.setitem(TASKS, "quiz", "support.quiz:Quiz")
    study = make_study(
        session={"trials": 1, "practice": False},
        check=[],
        pay={"budget_cents": 10_000, "base_pay_cents": 300, "bonus_cents_per_point": 10},
    )
    quiz.answers.create(study.database.engine)
    with study.database.write() as tx:
        terms = replace(study.terms, task="quiz", rules=quiz.RULES, largest_score=2)
        batch = create_batch(tx, "live", "link", 5, terms)
    person = Person(study, batch).join()
    person.advance()
    person.do("events", {"events": [{"nonce": "a", "name": "hidden", "trial": 1, "duration_s": 90}]})
    for position, limit in enumerate((2, 6)):
        person.do("quiz-answer", {"trial": 1, "position": position, "yes": int(person.label) > limit})
    person.finish()
    Person(study, batch).join().advance()
    return study


def test_the_pages_show_all_but_what_needs_clicks(study):
    researcher = Researcher(study)
    overview = researcher.read()
    for words in ("Active now 1", "Finished 1 of 2", "1 usable response", "Away from tab 1", "Spent $0.00"):
        assert words in overview
    assert "finished 1 of 1 2.0" in researcher.read("sessions")
    assert "complete, score 2.0. left the tab 1×" in researcher.read("sessions/1")
    assert "shows no results here" in researcher.read("results")
    assert "sign in" in researcher.read("log")
    assert "Download" in researcher.read("export")
    assert "0 of 150 stimuli at the target" in researcher.read("coverage")
    assert "Retire stimulus" in researcher.read("stimuli/1")


def test_status_and_an_export_have_its_sessions(study, tmp_path):
    status = command("status", study.folder, "--json")["kinds"]["live"]
    assert (status["sessions"], status["usable_trials"]) == ({"finished": 1, "under_way": 1}, 1)
    done = export(study.folder, tmp_path / "out")
    rows = csv_rows(tmp_path / "out" / "sessions.csv")
    assert [(row["outcome"], float(row["score"]), row["flags"]) for row in rows] == [
        ("finished", 2, "away_from_tab"),
        ("", 0, ""),
    ]
    assert "Trials of a task without clicks, not included: 2." in done.notes
    assert len(load(tmp_path / "out").sessions) == 2
