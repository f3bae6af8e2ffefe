"""Which studies' answers count for an exam, as files are renamed, moved and made again."""

from dataclasses import replace

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.generate import generate
from attention_mnist.turing.results import takers_of
from attention_mnist.turing.taking.takers import note_study
from support.exams import Taker, rewrite
from support.studies import edit_settings


@pytest.fixture
def take(study, exam_file):
    """One session of some kind, on one scene of a study of `exam_file`."""
    note_study(exam_file, study.folder)
    edit_settings(study, trials=1, practice=False)
    return lambda kind: Taker(study, study.open_batch(kind, 1, details={"stimuli": [1]})).finish()


def counted(file):
    notes = []
    people, _ = takers_of(file, notes.append)
    return {name: len(rows) for name, rows in people.items()}, " ".join(notes)


def test_results_hold_only_what_the_exam_asks_and_name_what_they_leave_out(take, study, exam_file):
    take("pilot")
    renamed = exam_file.rename(exam_file.with_name("final.json"))
    assert counted(renamed) == ({"study (pilot)": 6}, "")

    def corrected(each):
        return each.model_copy(update={"steps": [replace(each.steps[0], answer=not each.steps[0].answer)]})

    groups, note = counted(rewrite(renamed, lambda found: list(map(corrected, found)), exam_file))
    assert (groups, note.startswith(f"Left out 6 answers of {study.folder}")) == ({}, True)

    study.close()
    study.folder.rename(study.folder.with_name("moved"))
    assert "no longer a study. Correct or delete its line in" in counted(exam_file)[1]


def test_only_people_keep_an_exam_from_being_made_again(take, made, short_training, study, exam_file):
    def again():
        scene = made.with_name("test") / "test-000001.xml"
        return " ".join(generate(short_training, scene, exam_file, settings=Settings(max_questions=2)).notes)

    take("simulated")
    assert f"The study {study.folder} keeps the earlier questions" in again()
    rewrite(made, list, exam_file)
    take("pilot")
    with pytest.raises(UserError, match="People have taken"):
        again()
    exam_file.rename(exam_file.with_name("first.json"))
    assert "If you renamed that exam" in again()
