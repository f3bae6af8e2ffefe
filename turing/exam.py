"""An exam: the finished question sequences with their true answers, and its file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ValidationError, model_validator

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing
from attention_mnist.core.wording import counted
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.fields import can_be_a_path, first_problem, read_bounded
from attention_mnist.turing.frames import DrawnOn
from attention_mnist.turing.images import ImageIndex
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.vocabulary import Vocabulary


def _require_possible(path: Path) -> Path:
    if not can_be_a_path(path.as_posix()):
        raise ValueError("no file can have this name")
    return path


_PossiblePath = Annotated[Path, AfterValidator(_require_possible)]


class SceneSequence(BaseModel):
    scene: str
    image: _PossiblePath | None
    steps: list[Step]


@dataclass(frozen=True, slots=True)
class Deed:
    """One thing that a person did as the operator. An answer itself is a step of the scene's sequence."""

    scene: str
    do: Literal["answer", "ambiguous", "mark", "skip", "revisit"]
    question: Question | None = None  # that was found ambiguous
    box: tuple[float, float, float, float] | None = None  # that was drawn round the newest object


class Exam(BaseModel):
    """In the file, paths are relative to the file, so that it can move together with its images."""

    format: Literal[1] = 1
    operator: Literal["annotations", "person"]
    training: _PossiblePath
    withheld: list[str] = []  # training scenes that were left out, because they are also test scenes
    drawn_on: DrawnOn | None = None  # as `generate` was told, for whoever reads the training scenes again
    settings: Settings
    vocabulary: Vocabulary
    sequences: list[SceneSequence]
    images_left: int = 0  # that the operator has neither finished nor skipped
    journal: list[Deed] = []  # lets the operator resume and undo

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        for place, sequence in enumerate(self.sequences):
            found = 0
            for number, step in enumerate(sequence.steps):
                if not is_well_formed(step.question, found, self.vocabulary):
                    raise ValueError(
                        f"sequences.{place}.steps.{number}: the question does not fit its kind, "
                        "the vocabulary or the objects found so far"
                    )
                found += step.instantiates
        return self

    def warn_if_unfinished(self, path: Path, say: Callable[[str], None]) -> None:
        """Whoever scores this exam, or makes a study of it, must be told."""
        if self.images_left:
            say(
                f"{path} is unfinished: its operator has {counted(self.images_left, 'image')} left. "
                "Run the same `turing operate` command again to go on."
            )

    @classmethod
    def load(cls, path: Path, *, images: Path | None = None) -> "Exam":
        """`images` is the folder that has the images now, if they have moved."""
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
        if images:
            exam._find_images_in(images)
        return exam

    def _find_images_in(self, folder: Path) -> None:
        index = ImageIndex([folder])
        scenes: dict[Path, SceneSequence] = {}
        for sequence in self.sequences:
            if not (found := index.moved(sequence.scene, sequence.image)):
                continue
            other = scenes.setdefault(found, sequence)
            if other.scene != sequence.scene:
                raise UserError(
                    f"The scenes {other.scene} and {sequence.scene} have images of one name, and {folder} "
                    f"holds only {found}. Give --images a folder that has both, in their own sub-folders."
                )
            sequence.image = found

    def save(self, path: Path) -> None:
        folder = path.resolve().parent
        sequences = [
            each.model_copy(update={"image": each.image and _relative(each.image, folder)})
            for each in self.sequences
        ]
        stored = self.model_copy(
            update={"training": _relative(self.training, folder), "sequences": sequences}
        )
        operators_own = set() if self.operator == "person" else {"images_left", "journal"}
        with replacing(path) as scratch:
            scratch.write_text(stored.model_dump_json(exclude=operators_own) + "\n", encoding="utf-8")


def _relative(path: Path, folder: Path) -> Path:
    whole = path.resolve()
    return Path(os.path.relpath(whole, folder)) if whole.drive == folder.drive else whole


def is_well_formed(question: Question, objects_found: int, vocabulary: Vocabulary) -> bool:
    objects = {"attribute": 1, "relation": 2}.get(question.kind, 0)
    return (
        len(question.objects) == objects
        and all(1 <= number <= objects_found for number in question.objects)
        and all(name in vocabulary.attributes for name in question.attributes)
        and (question.region is not None and question.type in vocabulary.types) == (objects == 0)
        and (question.relation in vocabulary.relations) == (objects == 2)
        and (objects != 1 or 1 <= len(question.attributes) <= 2)
    )
