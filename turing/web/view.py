"""What the operator's page is told of a question."""

from collections.abc import Sequence
from typing import Any

from attention_mnist.turing.questions import History, Question, instantiated
from attention_mnist.turing.regions import Region
from attention_mnist.turing.vocabulary import Vocabulary
from attention_mnist.turing.wording import describe, object_names

View = dict[str, Any]


def question_view(
    question: Question, history: History, vocabulary: Vocabulary, marks: Sequence[Region | None]
) -> View:
    """An object is shown by the operator's mark, or else by the region in which it was found."""
    names, marked = object_names(history, vocabulary), dict(enumerate(marks, 1))
    return {
        "question": {"number": len(history) + 1, "kind": question.kind, "text": question.text},
        "region": question.region,
        "objects": [
            {
                "number": number,
                "name": names[number],
                "description": describe(found, vocabulary),
                "box": marked.get(number) or found.region,
                "marked": marked.get(number) is not None,
                "asked": number in question.objects,
            }
            for number, found in instantiated(history).items()
        ],
        "history": [{"text": step.question.text, "answer": step.answer} for step in history],
    }
