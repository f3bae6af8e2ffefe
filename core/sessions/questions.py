"""The questions that a batch asks, and how their answers are read."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.requests import Pick
from attention_mnist.core.settings.questions import CheckQuestion, Question
from attention_mnist.core.settings.section import Section
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder, RuleError

Answer = str | float

_SIGNS = str.maketrans(",\u066b\u2212\u2013", "..--")  # other people's decimal marks and minus signs
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?(?!0)\d{1,3}\.\d{3}")
_EXACT_DIGITS = 15  # a float would change a longer number


class Questions(Section):
    check: list[CheckQuestion]
    questionnaire: list[Question]


def questions_of(study: Study, batch: Batch) -> Questions:
    """Those that the batch was opened with. A batch that kept none follows study.toml."""
    if batch.terms.questions is None:
        return Questions(check=study.settings.check, questionnaire=study.settings.questionnaire)
    return _kept(batch.terms.questions, batch.condition.check if batch.condition else None)


@lru_cache(maxsize=64)
def _kept(as_json: str, own_check: str | None) -> Questions:
    kept = json.loads(as_json)
    return Questions.model_validate(kept | {"check": json.loads(own_check)} if own_check else kept)


def passes(check: Sequence[CheckQuestion], answers: Sequence[int | Pick]) -> bool:
    """An answer given in words is marked by its words, so the order of questions and options is harmless."""
    if len(answers) != len(check):
        raise OutOfOrder(f"The check has {len(check)} questions.")
    offered = {(each.question, option) for each in check for option in each.options}
    given: Counter[tuple[str, str | None]] = Counter()
    for asked, answer in zip(check, answers, strict=True):
        if isinstance(answer, int):
            given[asked.question, asked.options[answer] if answer < len(asked.options) else None] += 1
        elif (answer.question, answer.option) in offered:
            given[answer.question, answer.option] += 1
        else:
            raise OutOfOrder("The check has changed. Please read it again.")
    return given == Counter((each.question, each.answer) for each in check)


def read_answers(
    questions: Sequence[Question], given: Mapping[str, Answer | None], texts: Mapping[str, str]
) -> dict[str, Answer]:
    """The answers to store, by question id. A refusal is in the study's own words."""
    if unknown := given.keys() - {question.id for question in questions}:
        raise OutOfOrder(f"{min(unknown)!r:.60} is not a question of this study.")
    answers = {}
    for question in questions:
        try:
            if (answer := _read(question, given.get(question.id))) is not None:
                answers[question.id] = answer
        except _Unreadable as fault:
            raise RuleError(texts[str(fault)].replace("{question}", question.question)) from None
    return answers


class _Unreadable(Exception):
    """Holds the key of the text that says why."""


def _read(question: Question, answer: Answer | None) -> Answer | None:
    if answer is None or not str(answer).strip():
        if question.required:
            raise _Unreadable("answer_missing")
        return None
    if question.type == "choice" and answer not in question.options:
        raise _Unreadable("answer_not_an_option")
    return _number(answer) if question.type == "number" else str(answer)


def _number(answer: Answer) -> float:
    """A comma is as good as a point. What could be read in two ways is asked again, never guessed."""
    if isinstance(answer, float) and math.isfinite(answer):
        return answer
    typed = unicodedata.normalize("NFKC", str(answer)).strip().translate(_SIGNS)
    if not _NUMBER.fullmatch(typed) or len(re.sub(r"\D", "", typed)) > _EXACT_DIGITS:
        raise _Unreadable("answer_not_a_number")
    if _MAYBE_THOUSANDS.fullmatch(typed):
        raise _Unreadable("answer_ambiguous")
    return float(typed)
