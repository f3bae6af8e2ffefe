"""Questionnaires as each batch asked them, and which answers are in a participant's own words."""

import json
from typing import Any, NamedTuple

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.masking import REDACTED
from attention_mnist.core.sessions.questions import questions_of
from attention_mnist.core.settings.questions import Question
from attention_mnist.core.study import Study


class Answer(NamedTuple):
    id: str
    question: Question | None  # None if the batch kept no questions, and study.toml has dropped this one
    value: str | float

    @property
    def is_typed(self) -> bool:
        """Only a number, or one of the question's options, is taken to be safe."""
        if self.question and self.question.type == "number" and self.value == REDACTED:
            return False
        return isinstance(self.value, str) and not (self.question and self.value in self.question.options)


def questionnaire_of(study: Study, batch: Batch) -> dict[str, Question]:
    return {each.id: each for each in questions_of(study, batch).questionnaire}


def stored_answers(stored: str | None, questionnaire: dict[str, Question]) -> list[Answer]:
    given: dict[str, Any] = json.loads(stored or "{}")
    return [
        Answer(key, questionnaire.get(key), value) for key, value in given.items() if value not in ("", None)
    ]
