"""Puts an exam to a system."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.user_code import load_named
from attention_mnist.turing.exam import Exam, SceneSequence
from attention_mnist.turing.folders import IMAGE_SUFFIXES, files_under, read_image
from attention_mnist.turing.scores import Scores, score
from attention_mnist.turing.systems import Briefing

SHIPPED_SYSTEMS = {
    "blind": "attention_mnist.turing.systems:BlindGuesser",
    "pixels": "attention_mnist.turing.characters.reader:PixelReader",
}
_MEANINGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def run_system(
    file: str | Path,
    system: Any,
    *,
    scenes: int | None = None,
    train: Path | None = None,
    images: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Scores:
    """`system` is an object, a class, `module:Name`, `blind` or `pixels`."""
    exam, chosen = open_exam(Path(file), scenes=scenes, images=images)
    system = _instance(system)
    prepare, see, learn = (getattr(system, name, lambda *_: None) for name in ("prepare", "see", "learn"))
    prepare(
        Briefing(exam.vocabulary, train or exam.training, exam.settings.pruning, frozenset(exam.withheld))
    )
    answers = []
    for done, sequence in enumerate(chosen, 1):
        see(read_image(sequence.image) if sequence.image else None)
        for step in sequence.steps:
            answers.append(_as_answer(system.answer(step.question), sequence.scene))
            learn(step.question, step.answer)
        progress(done, len(chosen))
    return score(exam, answers)


def open_exam(file: Path, *, scenes: int | None, images: Path | None) -> tuple[Exam, list[SceneSequence]]:
    """The exam, and its first sequences with their images in place."""
    exam = Exam.load(file)
    chosen = [sequence for sequence in exam.sequences if sequence.steps][:scenes]
    if not chosen:
        raise UserError(f"{file} has no questions yet.")
    if images:
        _relocate(chosen, images)
    if lost := [sequence.image for sequence in chosen if sequence.image and not sequence.image.is_file()]:
        raise UserError(f"The image {lost[0]} is gone. Name the folder that has it with --images.")
    return exam, chosen


def _relocate(sequences: Sequence[SceneSequence], folder: Path) -> None:
    by_stem: dict[str, list[Path]] = {}
    for path in files_under(folder, IMAGE_SUFFIXES):
        by_stem.setdefault(path.stem, []).append(path)
    for sequence in sequences:
        stem = sequence.image.stem if sequence.image else sequence.scene
        if len(found := by_stem.get(stem, [])) != 1:
            raise UserError(f"{folder} should hold one image named {stem}, but holds {len(found)}.")
        sequence.image = found[0]


def _instance(system: Any) -> Any:
    if isinstance(system, str):
        if ":" not in system and system not in SHIPPED_SYSTEMS:
            hint = suggestion(system, [*SHIPPED_SYSTEMS, "person"])
            raise UserError(f"There is no system {system!r}. {hint} Give your own as module:Name.")
        system = load_named(SHIPPED_SYSTEMS.get(system, system))
    if not callable(getattr(system, "answer", None)):
        raise UserError("A system is a class with a method answer(self, question), and this one has none.")
    return system() if isinstance(system, type) else system


def _as_answer(given: Any, scene: str) -> bool:
    """Plain truth testing would take "no", None and 0.3 for answers."""
    word = str(given.item() if getattr(given, "shape", None) == () else given).strip().casefold()
    if word not in _MEANINGS:
        raise UserError(f"In scene {scene} the system answered {given!r:.60}. It must answer True or False.")
    return _MEANINGS[word]
