"""The questionnaire's answers. Typed ones are kept out unless asked for, and cleared of ids and codes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from attention_mnist.analysis.answers import questionnaire_of, stored_answers
from attention_mnist.analysis.columns import ANSWER_PREFIX, TEXT_ANSWER_PREFIX, Asked
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.settings.questions import Question
from attention_mnist.core.study import Study


class Answers(NamedTuple):
    table: pd.DataFrame  # a row for each session, and a column for each question
    questions: list[Asked]
    notes: list[str]


def gather_answers(
    study: Study, batches: Sequence[Batch], sessions: pd.DataFrame, redact: Callable[[str], str] | None
) -> Answers:
    """Without `redact` there is no free text."""
    asked = {batch.id: questionnaire_of(study, batch) for batch in batches}

    @lru_cache(maxsize=1024)  # many sessions answer alike
    def read(batch_id: int, stored: str | None) -> tuple[dict[str, str], int]:
        row, withheld = {}, 0
        for answer in stored_answers(stored, asked[batch_id]):
            if not answer.is_typed:
                row[ANSWER_PREFIX + answer.id] = str(answer.value)
            elif redact:
                row[TEXT_ANSWER_PREFIX + answer.id] = redact(str(answer.value))
            elif not answer.question or answer.question.type != "text":
                withheld += 1
        return row, withheld

    pairs = zip(sessions["batch"].tolist(), sessions["answers"].tolist(), strict=True)
    found = [read(batch_id, stored if isinstance(stored, str) else None) for batch_id, stored in pairs]
    rows, withheld = [row for row, _ in found], sum(count for _, count in found)
    offered = [
        _column(each) for own in asked.values() for each in own.values() if redact or each.type != "text"
    ]
    columns = list(dict.fromkeys([*offered, *(name for row in rows for name in row)]))
    questions = [
        Asked(
            batch.id,
            _column(each),
            each.question,
            each.type,
            "|".join(each.options),
            bool(batch.terms.questions),
        )
        for batch in batches
        if not batch.trials_only
        for each in asked[batch.id].values()
    ]
    return Answers(
        pd.DataFrame(rows, columns=columns, index=sessions.index), questions, _notes(questions, withheld)
    )


def _column(question: Question) -> str:
    return (TEXT_ANSWER_PREFIX if question.type == "text" else ANSWER_PREFIX) + question.id


def _notes(questions: Sequence[Asked], withheld: int) -> list[str]:
    forms = defaultdict(set)
    for each in questions:
        forms[each.column].add((each.question, each.type, frozenset(each.options.split("|"))))
    notes = []
    if reworded := [column for column, own in forms.items() if len(own) > 1]:
        notes.append(
            f"Not asked alike in all batches (see an export's questions table): {', '.join(reworded)}."
        )
    if withheld:
        notes.append(
            f"Answers left out as possible free text, because their question has changed since: {withheld:,}."
        )
    return notes
