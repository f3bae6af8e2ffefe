import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.texts import default_texts
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.run import run_system
from attention_mnist.turing.taking.reading import exam_answers
from support.chat import chat_api, manuals_command, own_code
from support.exams import rewrite

MINE = """
calls, failing = [], ()

def say(question, word="yes"):
    calls.append(question)
    if len(calls) in failing:
        raise TimeoutError("too slow")
    return word
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    with own_code(tmp_path, monkeypatch):
        yield import_module("mine")


def test_the_manuals_chat_model_takes_an_exam_once(exam_file):
    with chat_api(lambda picture, text: "Yes, there is.") as (url, calls):
        words = [*manuals_command("turing run", url), "--json", "--at-once", "2"]
        first, again = (json.loads(CliRunner().invoke(main, words).stdout) for _ in range(2))
    truths = [step.answer for each in Exam.load(exam_file).sequences[:2] for step in each.steps]
    assert first == again
    assert (first["accuracy"], first["failed_questions"], len(calls)) == (np.mean(truths), 0, 12)
    assert all(default_texts()["exam_numbers"] in text for _, text in calls)
    assert {row.taker for row in exam_answers(exam_file)} == {"chat:ask"}


def test_a_talking_system_gets_the_frame_and_each_truth_only_afterwards(exam_file):
    def shown(file):
        calls = []
        run_system(file, lambda picture, text: calls.append((picture, text)) or "No", scenes=1)
        return calls

    first = Exam.load(exam_file).sequences[0]
    calls = shown(exam_file)
    for at, ((picture, text), step) in enumerate(zip(calls, first.steps, strict=True)):
        assert f"Question {at + 1}: {step.question.text}" in text
        assert (np.asarray(picture) == (255, 185, 56)).all(axis=2).any() == bool(step.question.region)
        assert all(
            f"{each.question.text} {'Yes' if each.answer else 'No'}" in text for each in first.steps[:at]
        )
    flipped = [*first.steps[:-1], replace(first.steps[-1], answer=not first.steps[-1].answer)]
    other = rewrite(
        exam_file, lambda _: [first.model_copy(update={"steps": flipped})], Path("other.json").resolve()
    )
    assert shown(other) == calls


def test_a_failed_question_counts_as_wrong_until_a_later_run_answers_it(exam_file, mine):
    notes, mine.failing = [], (8, 9, 10)
    scores = run_system(exam_file, "mine:say", scenes=2, say=notes.append)
    rows = exam_answers(exam_file)
    assert (scores.failed_questions, rows[7].answer) == (1, not rows[7].truth)
    assert "failed 1 of 12 questions, which count as wrong. Most often: TimeoutError: too slow" in notes[0]
    assert run_system(exam_file, "mine:say", scenes=2).failed_questions == 0
    assert len(mine.calls) == 14 + 6
    assert [(row.taker, row.answer) for row in exam_answers(exam_file)] == [("mine:say", True)] * 12


def test_other_arguments_are_another_system_even_with_the_same_answers(exam_file, mine):
    for word in ("yes", "true"):
        run_system(exam_file, "mine:say", arguments={"word": word}, scenes=1, say=str)
    assert {row.taker for row in exam_answers(exam_file)} == {"mine:say", "mine:say (2)"}
    with pytest.raises(UserError, match="every time"):
        run_system(exam_file, "mine:say", arguments={"word": "perhaps"})
    assert len(mine.calls) == 12 + 15
