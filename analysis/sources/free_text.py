"""What people typed: kept out unless asked for, and cleared of ids and codes."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from attention_mnist.analysis.columns import ANSWER_PREFIX, TEXT_ANSWER_PREFIX
from attention_mnist.core.settings.questions import Question


def answer_table(
    stored: "pd.Series", questions: Sequence[Question], redact: Callable[[str], str] | None
) -> tuple[pd.DataFrame, int]:
    """A column for each question, and a count of the answers left out because they no longer fit theirs.

    Without `redact` there is no free text. A question's type can be edited, so only an answer that is a
    number or one of the present options is taken to be safe.
    """
    by_id = {question.id: question for question in questions}
    rows, withheld = [], 0
    for text in stored:
        row = {}
        for key, answer in (json.loads(text) if pd.notna(text) else {}).items():
            if answer in ("", None):
                continue
            if _is_closed(by_id.get(key), answer):
                row[ANSWER_PREFIX + key] = str(answer)
            elif redact:
                row[TEXT_ANSWER_PREFIX + key] = redact(str(answer))
            elif key not in by_id or by_id[key].type != "text":
                withheld += 1
        rows.append(row)
    asked = [ANSWER_PREFIX + each.id for each in questions if each.type != "text"]
    asked += [TEXT_ANSWER_PREFIX + each.id for each in questions if redact and each.type == "text"]
    columns = list(dict.fromkeys([*asked, *(name for row in rows for name in row)]))
    return pd.DataFrame(rows, columns=columns, index=stored.index), withheld


def _is_closed(question: Question | None, answer: Any) -> bool:
    return isinstance(answer, int | float) or (question is not None and answer in question.options)
