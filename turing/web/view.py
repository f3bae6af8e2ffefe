"""What the page is told, and what it may send."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, Field

from attention_mnist.turing.questions import History, Question, instantiated
from attention_mnist.turing.regions import Region
from attention_mnist.turing.vocabulary import Vocabulary
from attention_mnist.turing.wording import describe, object_names

View = dict[str, Any]
Share = Annotated[float, Field(ge=0, le=1)]


class Action(BaseModel):
    """`turn` names the view that it replies to. A repeat, or a tab that is behind, changes nothing."""

    turn: str
    do: Literal["yes", "no", "ambiguous", "skip", "undo", "mark"]
    box: tuple[Share, Share, Share, Share] | None = None


class Activity(Protocol):
    role: str
    images: list[Path]

    def view(self) -> View: ...

    def act(self, action: Action) -> View: ...


def question_view(
    question: Question, history: History, vocabulary: Vocabulary, marks: Sequence[Region | None] = ()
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
