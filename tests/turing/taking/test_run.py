"""`turing run`: people in the study beside an exam, and stored runs of systems."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

import httpx
import pytest

from attention_mnist.cli import sitting as sittings
from attention_mnist.core.errors import UserError
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.run import run_system
from attention_mnist.turing.taking.reading import exam_answers, has_been_taken
from attention_mnist.turing.taking.takers import takers_folder
from support.exams import Browser, begun, files_of, rewrite, truths
from support.stored import command


class Yes:
    def answer(self, question):
        return True


class No:
    def answer(self, question):
        return False


def read_back(file, name, *options):
    return command("turing", "run", file, "--name", name, "--no-browser", "--json", *options)


@contextmanager
def served(file, monkeypatch, **options):
    """`take_exam` in a thread, which ends by itself once everyone has finished."""
    monkeypatch.setattr(sittings, "LINGER_S", 0)
    said, results = SimpleQueue(), []
    options |= {"browser": False, "say": said.put, "warn": said.put, "report": results.append}
    options["train"] = file.with_name("no-training")  # which spares it the pictured examples
    (thread := threading.Thread(target=sittings.take_exam, args=[file], kwargs=options, daemon=True)).start()
    url = said.get(timeout=120).split()[-1]
    with httpx.Client(base_url=url.partition("/join")[0]) as client:
        yield lambda: Browser(client, url), results
    thread.join(60)
    assert not thread.is_alive()


def test_a_score_reads_back_the_same_whatever_scenes_says(exam_file, monkeypatch):
    with served(exam_file, monkeypatch, name="Zoë", scenes=7) as (open_page, results):
        person = open_page()
        for number, answers in enumerate(truths(exam_file).values()):
            person.answer(*(truth == (number < 5) for truth in answers))
    assert (results[0].scenes, results[0].accuracy) == (7, pytest.approx(5 / 7))
    before = files_of(exam_file.parent)
    for options in ((), ("--scenes", 2), ("--scenes", 99)):
        assert read_back(exam_file, "Zoë", *options)["accuracy"] == results[0].accuracy
    assert files_of(exam_file.parent) == before


def test_two_people_at_one_address_keep_their_own_answers(exam_file, monkeypatch):
    answers = next(iter(truths(exam_file).values()))
    with served(exam_file, monkeypatch, scenes=1) as (open_page, results):
        _idle, second, first = open_page(), open_page(), open_page()
        for truth in answers:
            first.answer(truth)
            second.answer(not truth)
    assert results[0].accuracy == 1
    [other] = {row.taker for row in exam_answers(exam_file)} - {"person"}
    assert read_back(exam_file, other, "--scenes", 1)["accuracy"] == 0


def test_without_a_name_each_run_is_a_new_person_and_a_name_resumes(exam_file):
    first, second = list(truths(exam_file).values())[:2]
    with begun(exam_file, None) as (one, person), begun(exam_file, None) as (two, other):
        assert (one.name, two.name) == ("person", "person-2")
        person.answer(*first, *second[:2])
        other.answer(not first[0])
    with begun(exam_file, None) as (three, _):
        assert three.name == "person-3"
    with begun(exam_file, "person") as (again, person):
        trial = person.state["trial"]
        assert (trial["question"]["position"], [each["truth"] for each in trial["history"]]) == (
            3,
            second[:2],
        )
        person.answer(*second[2:])
        assert again.takers() == {"person": True}
        assert (again.scores("person").questions, again.scores("person").accuracy) == (12, 1)
        assert again.scores("person-2").accuracy == 0


def test_answers_belong_to_a_scenes_questions_and_not_to_the_file(exam_file):
    first, second, third = Exam.load(exam_file).sequences[:3]
    rewrite(exam_file, lambda _: [first.model_copy(update={"steps": first.steps[:4]}), second])
    assert not has_been_taken(exam_file)
    with begun(exam_file, "ann") as (_, person):
        person.answer(*[True] * 10)
    run_system(exam_file, Yes)
    assert has_been_taken(exam_file)

    def counted(file):
        rows = [row for row in exam_answers(file) if row.taker != "bob"]
        [people, systems] = ([row[6:13] for row in rows if row.is_system == each] for each in (False, True))
        assert people == systems
        return [(row.scene, row.position) for row in rows if row.is_system]

    before = counted(exam_file)
    rewrite(exam_file, lambda _: [third, first, second])  # a new photograph, and more questions on an old one
    assert counted(exam_file) == before
    assert len(before) == 10
    renamed = exam_file.rename(exam_file.with_name("final.json"))
    assert counted(renamed) == before
    assert has_been_taken(renamed)
    with begun(renamed, "ann") as (_, person):
        assert person.answer(*[True] * 6)["trial"]["question"]["position"] == 5
    rewrite(renamed, lambda _: [first, third])
    with begun(renamed, "bob") as (opened, person):
        person.answer(True)
        assert [row.scene for row in exam_answers(renamed) if row.taker == opened.name] == [first.scene]

    corrected = [*second.steps[:5], replace(second.steps[5], answer=not second.steps[5].answer)]
    rewrite(renamed, lambda _: [first, second.model_copy(update={"steps": corrected})])
    assert counted(renamed) == before[:4]


def test_a_systems_runs_add_up_unless_they_disagree(exam_file):
    notes = []
    run_system(exam_file, Yes, name="mine", say=notes.append)
    run_system(exam_file, Yes, name="mine", scenes=1, say=notes.append)
    assert notes == []
    run_system(exam_file, No, name="mine", scenes=2, say=notes.append)
    assert "stored as 'mine (2)'" in notes[0]
    rows = [(row.taker, row.answer) for row in exam_answers(exam_file)]
    assert sorted(rows) == [("mine", True)] * 42 + [("mine (2)", False)] * 12
    assert not has_been_taken(exam_file)

    next(takers_folder(exam_file).rglob("*.json")).write_text("{")
    with pytest.raises(UserError, match="is not a stored run"):
        exam_answers(exam_file)


def test_two_versions_of_a_system_are_not_mixed_when_the_exam_has_grown(made, exam_file):
    rewrite(made, lambda found: [found[0].model_copy(update={"steps": found[0].steps[:4]})], exam_file)
    run_system(exam_file, Yes, name="mine")
    rewrite(made, lambda found: found[:1], exam_file)
    run_system(exam_file, No, name="mine", say=lambda _: None)
    rows = [(row.taker, row.answer) for row in exam_answers(exam_file)]
    assert sorted(rows) == [("mine", True)] * 4 + [("mine (2)", False)] * 6


def test_a_run_that_cannot_be_stored_is_still_scored(exam_file):
    takers_folder(exam_file).touch()
    notes = []
    assert run_system(exam_file, Yes, say=notes.append).questions == 42
    assert "is not stored" in notes[0]
