"""The visual Turing test's timings. `figures` scores the exams, and `choices` compares the engine's options.

KITTI's boxes come from ATTENTION_MNIST_DATA or ../shared/data. Its first 3,240 scenes train, the next 1,000
are for making choices, and the last 2,241 are for the figures alone. So are character scenes of seed 1 and 0.
"""

import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import numpy as np

from attention_mnist.turing import engine as engine_module
from attention_mnist.turing.characters.compose import compose_scenes
from attention_mnist.turing.engine import MIN_POOL, Engine, Settings
from attention_mnist.turing.exam import Exam, SceneSequence
from attention_mnist.turing.facts import AnnotationOperator
from attention_mnist.turing.folders import read_scenes
from attention_mnist.turing.generate import Summary, generate, interrogate, summarise
from attention_mnist.turing.questions import Step
from attention_mnist.turing.run import run_system
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.suggest import vocabulary_for
from attention_mnist.turing.vocabulary import Group, Vocabulary
from attention_mnist.turing.web.operating import Action, Operating
from benchmarks.whole_commands import DATA

KITTI_PARTS = {"train": slice(3240), "validation": slice(3240, 4240), "test": slice(4240, None)}

T = TypeVar("T")


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")
    sys.stdout.flush()


def unpack_kitti(folder: Path) -> Path:
    with tarfile.open(DATA / "kitti-boxes-voc.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder / "unpacked")
    files = sorted((folder / "unpacked").rglob("*.xml"))
    for name, part in KITTI_PARTS.items():
        (folder / name).mkdir()
        for path in files[part]:
            path.rename(folder / name / path.name)
    return folder


def timed(title: str, work: Callable[[], T]) -> T:
    start = time.process_time()
    result = work()
    row(title, f"{time.process_time() - start:.1f} s")
    return result


def time_questions(title: str, training: list[Scene], vocabulary: Vocabulary, test: Sequence[Scene]) -> None:
    """Training scenes are repeated to reach each size. The engine starts with empty caches."""
    for size in (6_000, 60_000):
        start = time.process_time()
        engine = Engine((training * (size // len(training) + 1))[:size], vocabulary)
        start_s, times_ms = time.process_time() - start, []
        for scene in test:
            operator, history = AnnotationOperator(scene, vocabulary), []
            while True:
                start = time.process_time()
                proposal = engine.propose(scene.name, history)
                times_ms.append((time.process_time() - start) * 1000)
                if proposal is None:
                    break
                history.append(Step(proposal.question, operator.answer(proposal.question)))
        spread = f"median {np.median(times_ms):.1f} ms, slowest {max(times_ms):.0f} ms"
        row(f"Next question, {size:,} {title} scenes", f"{spread}, after {start_s:.1f} s to start")


def time_operating(train: Path, exam: Exam, folder: Path, images: int = 1000) -> None:
    """The exam's scenes are repeated, and stand for the work done so far. One image is left."""
    folder.mkdir()
    sequences = []
    for number, sequence in zip(range(images), cycle(exam.sequences)):
        image = Path(shutil.copy(str(sequence.image), folder / f"{number}.png"))
        sequences.append(SceneSequence(scene=image.name, image=image, steps=sequence.steps))
    exam.model_copy(update={"operator": "person", "sequences": sequences[:-1]}).save(folder / "exam.json")
    with closing(Operating(train, folder, folder / "exam.json")) as operating:
        action = Action(turn=operating.view()["turn"], do="no")
        timed(f"Storing an operator's answer, {images:,} images in", lambda: operating.act(action))


def timings(kitti: Path, scratch: Path) -> None:
    row("Task", "CPU time")
    made = timed("`turing scenes`", lambda: compose_scenes(scratch))
    exam = scratch / "exam.json"
    timed("`turing generate`, 200 character scenes", lambda: generate(made.train, made.test, exam))
    timed("`turing run --system pixels` on those", lambda: run_system(exam, "pixels"))
    time_operating(made.train, Exam.load(exam), scratch / "operated")
    timed("`turing generate`, 2,241 KITTI scenes", lambda: generate(kitti / "train", kitti / "test", exam))
    for title, train, test in (
        ("KITTI", kitti / "train", kitti / "validation"),
        ("character", made.train, made.test),
    ):
        training = read_scenes(train)
        time_questions(title, training, vocabulary_for(training, train), read_scenes(test)[:25])


def summary_row(title: str, summary: Summary) -> None:
    kinds = " / ".join(f"{count / summary.scenes:.1f}" for count in summary.questions_by_kind.values())
    questions = f"{summary.questions_per_scene:.1f} ({kinds})"
    row(title, summary.scenes, questions, summary.yes_rate, summary.blind_accuracy)


def figures(kitti: Path, scratch: Path) -> None:
    row("Scenes", "Tested", "Questions a scene", "Yes rate", "Best blind guesser")
    made, exam = compose_scenes(scratch), scratch / "exam.json"
    for title, folder in (("KITTI", kitti), ("Characters", made.train.parent)):
        generated = generate(folder / "train", folder / "test", exam)
        summary_row(title, generated)
        summary_row(f"{title}, no filter", generated.unfiltered)
    scores = run_system(exam, "pixels")
    for kind, score in (*scores.by_kind.items(), ("all", scores)):
        row("pixels", kind, score.questions, score.accuracy, *score.interval)


def choices(kitti: Path, scratch: Path) -> None:
    made = compose_scenes(scratch, seed=1)
    for title, train, test in (
        ("KITTI", kitti / "train", kitti / "validation"),
        ("Characters", made.train, made.test),
    ):
        training, scenes = read_scenes(train), read_scenes(test)
        vocabulary = vocabulary_for(training, train)
        readings = [
            Engine(training, vocabulary, Settings(pruning=reading)) for reading in ("exclude", "keep")
        ]
        histories = [[interrogate(engine, scene) for scene in scenes] for engine in readings]
        summary_row(f"{title}, as shipped", summarise(histories[0]))
        summary_row(f"{title}, keep", summarise(histories[1]))
        compare_readings(readings, histories[0] + histories[1])
        with patch.object(engine_module, "_LIKEST_SCENES", len(training) + 1):
            summary_row(
                f"{title}, no second look", summarise([interrogate(readings[0], each) for each in scenes])
            )
        entries = [*vocabulary.attributes.values(), *vocabulary.relations.values()]
        groups = {entry.group: Group(uses_place=False) for entry in entries}
        placeless = Engine(training, vocabulary.model_copy(update={"groups": groups}))
        summary_row(f"{title}, no place", summarise([interrogate(placeless, each) for each in scenes]))


def compare_readings(readings: Sequence[Engine], histories: Sequence[Sequence[Step]]) -> None:
    """Both readings on the same questions: those that either asked, where they differ."""
    errors, starved = [], 0
    for history in histories:
        for number, step in enumerate(history):
            if step.question.region is not None:
                exclude, keep = (
                    each.estimators.estimate(history[:number], step.question) for each in readings
                )
                if exclude.pool < MIN_POOL:
                    starved += 1
                elif keep != exclude:
                    errors.append([exclude.share - step.answer, keep.share - step.answer])
    squared = np.square(errors)
    doubt = 1.96 * np.diff(squared).std() / np.sqrt(len(errors))
    row(f"{len(errors)} questions ({starved} more that exclude cannot ask)", "exclude", "keep")
    row("Mean estimate minus yes rate", *np.mean(errors, axis=0))
    row(f"Brier score, difference ±{doubt:.4f}", *(f"{score:.4f}" for score in squared.mean(axis=0)))


if __name__ == "__main__":
    table = {"timings": timings, "figures": figures, "choices": choices}[(sys.argv[1:] or ["timings"])[0]]
    with tempfile.TemporaryDirectory() as folder:
        table(unpack_kitti(Path(folder) / "kitti"), Path(folder) / "characters")
