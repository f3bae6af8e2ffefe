"""Opens an exam for someone to take."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.turing.exam import Exam, SceneSequence


def on_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def open_exam(
    file: Path, *, scenes: int | None, images: Path | None, say: Callable[[str], None]
) -> tuple[Exam, list[SceneSequence]]:
    """The exam, and its first sequences that have questions."""
    exam = Exam.load(file, images=images)
    if not (chosen := [sequence for sequence in exam.sequences if sequence.steps][:scenes]):
        raise UserError(f"{file} has no questions yet.")
    exam.warn_if_unfinished(file, say)
    return exam, chosen


def require_images_in_place(sequences: Sequence[SceneSequence]) -> None:
    if lost := [each.image for each in sequences if each.image and not each.image.is_file()]:
        raise UserError(f"The image {lost[0]} is gone. Name the folder that has it with --images.")


def require_visible(file: Path, sequences: Sequence[SceneSequence]) -> None:
    """A system may do without images, but a person cannot."""
    if unseen := [each.scene for each in sequences if each.image is None]:
        lack = "no images" if len(unseen) == len(sequences) else f"no image for the scene {unseen[0]}"
        raise UserError(
            f"A person needs to see the scenes, and {file} has {lack}. Name their folder with --images. "
            "Without images, only a system can take an exam."
        )
    require_images_in_place(sequences)
