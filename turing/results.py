"""An exam's answers as the tables that exports hold and `analysis.exams` compares. Nothing is written."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from attention_mnist.core.study import Study
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.in_bulk import in_bulk
from attention_mnist.turing.scores import blind_answer
from attention_mnist.turing.taking.answers import RUN, Answer
from attention_mnist.turing.taking.opening import on_stderr
from attention_mnist.turing.taking.reading import answers_in_studies, exam_answers, exam_of, study_answers

_ORDER = ("live", RUN, "pilot", "rehearsal", "simulated")  # the first group is compared with every other


class Row(NamedTuple):
    """The columns of both tables, which `analysis/exams/columns.py` describes."""

    participant: str
    system: str
    scene: str
    position: int
    kind: str
    question: str
    answer: bool
    truth: bool
    duration_s: float | None
    blind_answer: bool
    scene_version: str
    trial: int
    session_kind: str
    usable: bool


@in_bulk()
def takers_of(
    exam_file: str | Path, say: Callable[[str], None] = on_stderr
) -> tuple[dict[str, list[Row]], list[Row]]:
    """Each group of people by its name, and the systems. A group is one kind of session of one study."""
    exam_file = Path(exam_file)
    exam = Exam.load(exam_file)
    exam.warn_if_unfinished(exam_file, say)
    answers = exam_answers(exam_file, exam)
    groups: dict[tuple[str, Path | None], list[Answer]] = defaultdict(list)
    for folder, found in [(None, answers), *answers_in_studies(exam_file, exam, say).items()]:
        for each in found:
            if not each.is_system:
                groups[each.session_kind, folder].append(each)
    people: dict[str, list[Row]] = {}
    for kind, folder in sorted(groups, key=lambda group: _ORDER.index(group[0])):
        name = "people" if folder is None else folder.name + f" ({kind})" * (kind != "live")
        people[f"{name} #{len(people) + 1}" if name in people else name] = _rows(groups[kind, folder])
    return people, _rows(each for each in answers if each.is_system)


def study_tables(study: Study, kind: str) -> dict[str, list[Row]]:
    """The study's people, and the systems that were run on the exam that it was made from."""
    exam, exam_file = exam_of(study)
    return {
        "answers": _rows(study_answers(study, kind)),
        "system_answers": _rows(each for each in exam_answers(exam_file, exam) if each.is_system),
    }


def _rows(answers: Iterable[Answer]) -> list[Row]:
    return [
        Row(
            participant=each.taker,
            system=each.taker,
            scene=each.scene,
            position=each.position,
            kind=each.kind,
            question=each.question,
            answer=each.answer,
            truth=each.truth,
            duration_s=each.seconds,
            blind_answer=blind_answer(each.estimate),
            scene_version=each.scene_key,
            trial=each.trial or 0,
            session_kind=each.session_kind,
            usable=each.counts,
        )
        for each in answers
    ]
