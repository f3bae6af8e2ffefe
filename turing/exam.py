"""An exam: the finished question sequences with their true answers, and its file."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.fields import first_problem, read_bounded
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.vocabulary import Vocabulary


class SceneSequence(BaseModel):
    scene: str
    image: Path | None
    steps: list[Step]


class Exam(BaseModel):
    """In the file, paths are relative to the file, so that it can move together with its images."""

    format: Literal[1] = 1
    operator: Literal["annotations", "person"]
    training: Path
    withheld: list[str] = []  # training scenes that were left out, because they are also test scenes
    settings: Settings
    vocabulary: Vocabulary
    sequences: list[SceneSequence]

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        for place, sequence in enumerate(self.sequences):
            found = 0
            for number, step in enumerate(sequence.steps):
                if not _is_well_formed(step.question, found, self.vocabulary):
                    raise ValueError(
                        f"sequences.{place}.steps.{number}: the question does not fit its kind, "
                        "the vocabulary or the objects found so far"
                    )
                found += step.instantiates
        return self

    @classmethod
    def load(cls, path: Path) -> "Exam":
        try:
            exam = cls.model_validate_json(read_bounded(path))
        except ValidationError as error:
            raise UserError(
                f"{path} is not a file from `turing generate` or `turing operate` ({first_problem(error)})."
            ) from error
        folder = path.resolve().parent
        exam.training = Path(os.path.normpath(folder / exam.training))
        for sequence in exam.sequences:
            sequence.image = sequence.image and Path(os.path.normpath(folder / sequence.image))
        return exam

    def save(self, path: Path) -> None:
        folder = path.resolve().parent
        sequences = [
            each.model_copy(update={"image": each.image and _relative(each.image, folder)})
            for each in self.sequences
        ]
        stored = self.model_copy(
            update={"training": _relative(self.training, folder), "sequences": sequences}
        )
        with replacing(path) as scratch:
            scratch.write_text(stored.model_dump_json() + "\n", encoding="utf-8")


def _relative(path: Path, folder: Path) -> Path:
    whole = path.resolve()
    return Path(os.path.relpath(whole, folder)) if whole.drive == folder.drive else whole


def _is_well_formed(question: Question, objects_found: int, vocabulary: Vocabulary) -> bool:
    objects = {"attribute": 1, "relation": 2}.get(question.kind, 0)
    return (
        len(question.objects) == objects
        and all(1 <= number <= objects_found for number in question.objects)
        and all(name in vocabulary.attributes for name in question.attributes)
        and (question.region is not None and question.type in vocabulary.types) == (objects == 0)
        and (question.relation in vocabulary.relations) == (objects == 2)
        and (objects != 1 or 1 <= len(question.attributes) <= 2)
    )
