"""A task that the source has never heard of gets sessions, assignment, time limits and pay."""

from dataclasses import replace

import httpx
import pytest

from attention_mnist.core.recruiting.batches import create_batch
from attention_mnist.core.sessions.coverage import stimulus_coverage
from attention_mnist.core.task_registry import TASKS
from support import quiz
from support.studies import Clock, Person, dump, pass_time


@pytest.fixture
def study(make_study, database_setting, monkeypatch):
    monkeypatch.setitem(TASKS, "quiz", "support.quiz:Quiz")
    study = make_study(
        clock=Clock(),
        session={"trials": 3, "practice": False},
        check=[],
        pay={"base_pay_cents": 300, "bonus_cents_per_point": 10},
        server={"database": database_setting},
    )
    quiz.answers.create(study.database.engine)
    return study


@pytest.fixture
def person(study, serve):
    with study.database.write() as tx:
        terms = replace(study.terms, task="quiz", rules=quiz.RULES, largest_score=2)
        batch = create_batch(tx, "live", "link", 5, terms)
    with httpx.Client(base_url=serve(study).url) as client:
        yield Person(study, batch, client=client).join()


def answer(person, *, right=True):
    trial = person.state["trial"]
    yes = (int(person.label) > trial["is_above"]) == right
    return {"trial": trial["number"], "position": trial["position"], "yes": yes}


def test_a_whole_session_is_assigned_resumed_timed_and_paid(study, person):
    assert person.state["terms"]["cents"]["largest_bonus"] == 3 * 2 * 10
    person.advance()
    halfway = person.do("quiz-answer", answer(person))
    assert halfway["trial"] == {
        "number": 1,
        "position": 1,
        "is_above": 6,
        "deadline_at_s": study.clock() + 20,
    }
    assert person.do("state") == halfway  # a reload
    assert person.do("quiz-answer", answer(person))["result"] == {"number": 1, "status": "complete"}

    person.advance()
    person.do("quiz-answer", answer(person))
    pass_time(study, 21)
    assert person.send("quiz-answer", answer(person)).status_code == 409
    assert person.do("state")["result"] == {"number": 2, "status": "timed_out"}

    person.advance()
    person.do("quiz-answer", answer(person))
    person.do("quiz-answer", answer(person, right=False))
    assert (person.finish()["outcome"], person.state["score"]) == ("finished", 4)
    assert person.state["owed_cents"] == {"base": 300, "bonus": 40}
    with study.database.read() as tx:
        counts = [(each.usable, each.failed) for each in stimulus_coverage(study, tx, "live")]
    assert sorted(each for each in counts if any(each)) == [(0, 1), (0, 1), (1, 0)]


def test_a_repeated_last_step_changes_nothing(study, person):
    person.advance()
    person.do("quiz-answer", answer(person))
    last = answer(person)
    rest, before = person.do("quiz-answer", last), dump(study)
    assert (person.do("quiz-answer", last), dump(study)) == (rest, before)


def test_another_tasks_requests_are_refused(study, person):
    person.advance()
    before, click = dump(study), {"trial": 1, "episode": 1, "x_px": 5, "y_px": 5}
    assert [person.send("click", click).status_code, person.send("canvas.png").status_code] == [409, 409]
    assert dump(study) == before
