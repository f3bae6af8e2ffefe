"""Starts a study whose task is an exam."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text
from attention_mnist.core.picture_study import CENTS_PER_MINUTE
from attention_mnist.core.settings.model import DEFAULTS, Settings
from attention_mnist.core.settings.questions import CheckQuestion
from attention_mnist.core.stimuli.datasets import EMNIST_CREDIT, MNIST_CREDIT
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.picture_set import picture_set
from attention_mnist.core.stimuli.stimulus_set import PictureItem, Provenance, StimulusSet
from attention_mnist.core.study import DOCUMENTS, Study, require_empty
from attention_mnist.turing.exam import Exam, SceneSequence
from attention_mnist.turing.taking.guide import practice_item
from attention_mnist.turing.taking.opening import on_stderr, open_exam, require_visible
from attention_mnist.turing.taking.reading import EXAM_COPY
from attention_mnist.turing.taking.scenes import LONGEST_SIDE_PX, as_asked
from attention_mnist.turing.taking.takers import note_study, path_from

SET_NAME = "scenes"
_QUESTIONS_PER_SESSION = 100
_SECONDS_PER_QUESTION = 7  # assumed, and not yet measured on people
_SECONDS_ALLOWED_PER_QUESTION = 30
_READING_MINUTES = 5  # consent, instructions, practice and the last questions
_LISTING = (
    "Look at pictures, and answer yes-or-no questions about what is in them. Right answers earn a bonus."
)
_CHECK = [
    CheckQuestion(
        question="Only a corner of an object is inside the marked region. Is the object in the region?",
        options=["No, all of it must be inside", "Yes, any part is enough", "Only if it has a number"],
        answer="Yes, any part is enough",
    ),
    CheckQuestion(
        question="You are told that an answer of yours was wrong. What do the later questions follow from?",
        options=["The truth that I was told", "My own answer", "Neither of them"],
        answer="The truth that I was told",
    ),
]


def create_exam_study(
    folder: str | Path,
    exam_file: str | Path,
    *,
    train: Path | None = None,
    images: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    note: Callable[[str], None] = on_stderr,
) -> Path:
    """`train` and `images` say where the training scenes and the exam's images are, if they have moved."""
    folder, exam_file = Path(folder), Path(exam_file)
    require_empty(folder)
    exam, sequences = open_exam(exam_file, scenes=None, images=images, say=note)
    require_visible(exam_file, sequences)
    if not (train := train or exam.training).exists():
        raise UserError(
            f"The examples and the practice come from the training scenes, which are no longer in {train}. "
            "Name their folder with --train."
        )
    scenes = exam_set(
        exam_file,
        chain([practice_item(exam, train)], scene_items(exam, sequences, progress)),
        scratch=next(filter(Path.exists, folder.absolute().parents)),
        credit=_credit_of(sequences[0].image),
    )
    write_study(folder, scenes, exam, _settings_for(sequences, path_from(folder, exam_file)))
    try:
        note_study(exam_file, folder)
    except OSError as error:
        note(f"`turing results` will not find this study by itself: {error}")
    return folder


def scene_items(
    exam: Exam,
    sequences: Sequence[SceneSequence],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[PictureItem]:
    seen: Counter[str] = Counter()
    for done, each in enumerate(sequences, 1):
        assert each.image is not None
        seen[each.scene] += 1  # exams of earlier versions may repeat a name
        name = each.scene if seen[each.scene] == 1 else f"{each.scene} ({seen[each.scene]})"
        details = {"scene": each.scene, "questions": as_asked(each.scene, each.steps, exam.vocabulary)}
        yield PictureItem(
            name, "", "stimulus", Picture.from_file(each.image, LONGEST_SIDE_PX), details=details
        )
        progress(done, len(sequences))


def exam_set(
    exam_file: Path, items: Iterable[PictureItem], *, scratch: Path, credit: str = ""
) -> StimulusSet:
    provenance = Provenance(exam_file.name, "the scenes of an exam that have questions", 0, credit)
    return picture_set(SET_NAME, items, provenance, scratch=scratch)


def _credit_of(image: Path | None) -> str:
    """A scene that was composed of MNIST's or EMNIST's characters says so in the annotation beside it."""
    beside = image.with_suffix(".xml") if image else None
    annotation = beside.read_bytes() if beside and beside.is_file() else b""
    return " ".join(each for each in (MNIST_CREDIT, EMNIST_CREDIT) if each.encode() in annotation)


def write_study(folder: Path, scenes: StimulusSet, exam: Exam, settings: Settings) -> None:
    documents = {name: read_text(DEFAULTS / name.replace(".md", "_exam.md")) for name in DOCUMENTS}
    Study.create(folder, sets=[scenes], settings=settings, documents=documents)
    exam.save(folder / EXAM_COPY)


def _settings_for(sequences: Sequence[SceneSequence], file: str) -> Settings:
    lengths = [len(each.steps) for each in sequences]
    usual = sum(lengths) / len(lengths)
    trials = min(math.ceil(_QUESTIONS_PER_SESSION / usual), len(lengths))
    minutes = math.ceil(_READING_MINUTES + trials * usual * _SECONDS_PER_QUESTION / 60)
    limit_minutes = max(math.ceil(max(lengths) * _SECONDS_ALLOWED_PER_QUESTION / 60), 5)
    values: dict[str, Any] = {
        "title": "Questions about pictures",
        "exam": {"file": file, "time_limit_s": 60 * limit_minutes, "most_points": max(lengths)},
        "session": {"trials": trials, "estimated_minutes": minutes},
        "coverage": {"target": 5},
        "pay": {"base_pay_cents": minutes * CENTS_PER_MINUTE, "bonus_cents_per_point": 1},
        "prolific": {"description": _LISTING},
        "mturk": {"description": _LISTING, "keywords": "pictures, questions, perception, research"},
        "check": _CHECK,
    }
    return Settings.model_validate(values)
