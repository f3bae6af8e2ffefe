"""Questions as data, and the history of a scene."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from pydantic import PlainSerializer

from attention_mnist.turing.regions import Region

Kind = Literal["existence", "uniqueness", "attribute", "relation"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, slots=True)
class Question:
    """
    existence: is an object of `type` with all `attributes`, not yet instantiated, partly in `region`?
    uniqueness: is there exactly one such object? A yes instantiates it under the next number, from 1.
    attribute: has `objects[0]` all `attributes`, or any of them if `join` is "or"?
    relation: does `objects[0]` stand in `relation` to `objects[1]`?
    """

    kind: Kind
    type: str = ""
    region: Annotated[Region, PlainSerializer(Region._asdict)] | None = None
    attributes: tuple[str, ...] = ()
    join: Literal["and", "or"] = "and"
    objects: tuple[int, ...] = ()
    relation: str = ""
    text: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Step:
    question: Question
    answer: bool
    estimate: float = 0.5  # the engine's chance of a yes, before it heard the answer

    @property
    def instantiates(self) -> bool:
        return self.answer and self.question.kind == "uniqueness"


History = Sequence[Step]


def instantiated(history: History) -> dict[int, Question]:
    """Each object's number, and the question that singled it out."""
    return dict(enumerate((step.question for step in history if step.instantiates), 1))
