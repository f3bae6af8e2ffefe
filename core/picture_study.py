"""Starts a study from a folder of pictures."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text
from attention_mnist.core.settings.model import DEFAULTS, Settings
from attention_mnist.core.settings.questions import CheckQuestion
from attention_mnist.core.stimuli.folder import build_folder_set, usable_name
from attention_mnist.core.stimuli.names import some_of
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.study import Study, require_empty
from attention_mnist.core.task import Board, Rules
from attention_mnist.core.wording import counted

CENTS_PER_MINUTE = 20
_READING_MINUTES = 3  # consent, instructions, practice and questions
_SMALL_PX = 200  # three of BubbleView's apertures side by side

# Kim et al. (2017) used these for photographs.
BUBBLEVIEW = Rules(
    background="blur",
    blur_sigma_px=30,
    aperture="round",
    radius_px=30,
    glimpses="vanish",
    limit="time",
    viewing_s=10,
    response="none",
)


class _Kind(NamedTuple):
    title: str
    listing: str
    most_trials: int
    trial_minutes: float
    question: CheckQuestion


_ON_A_CLICK = CheckQuestion(
    question="What happens when you click the picture?",
    options=["The whole picture shows clearly", "A small part of it shows clearly", "A new picture starts"],
    answer="A small part of it shows clearly",
)
_SIGN_GUIDE = {
    "guide_click_if_blur": "In this practice picture, a white sign names the answer. Click or tap it."
}
_FREE_VIEWING = _Kind(
    title="Exploring pictures",
    listing="Look at blurred pictures, and click wherever you would like to see them sharply.",
    most_trials=30,
    trial_minutes=(BUBBLEVIEW.viewing_s + 3) / 60,
    question=CheckQuestion(
        question="Where should you click?",
        options=["Wherever I want to look", "Always in the middle", "As fast as I can, anywhere"],
        answer="Wherever I want to look",
    ),
)
_RECOGNITION = _Kind(
    title="Recognising blurred pictures",
    listing="Uncover blurred pictures bit by bit, and say what each shows. Right answers earn a bonus.",
    most_trials=10,
    trial_minutes=1.5,
    question=Settings().check[-1],
)


def create_picture_study(
    folder: str | Path,
    pictures: str | Path,
    *,
    max_px: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    note: Callable[[str], None] = lambda text: None,
) -> Path:
    """Free viewing for a flat folder of pictures, and recognition for one with a sub-folder per class."""
    folder, pictures = Path(folder), Path(pictures).expanduser()
    require_empty(folder)
    if not pictures.is_dir():
        raise UserError(f"{pictures} is not a folder. Give the folder that holds the pictures.")
    built = build_folder_set(
        pictures,
        name=usable_name(pictures.resolve().name),
        tones="photo",
        max_px=max_px,
        scratch=next(filter(Path.exists, folder.absolute().parents)),
        progress=progress,
        note=note,
    )
    board, settings = built.board, _settings_for(built)
    note(_task_note(built))
    if max(board.rows, board.cols) < _SMALL_PX:
        note(
            f"Pictures of {board.cols}×{board.rows} px are small. Check radius_px and blur_sigma_px in "
            "study.toml. For drawn characters, `stimuli build` makes a grid, which suits them better."
        )
    documents = {} if board.classes else {"debrief.md": read_text(DEFAULTS / "debrief_free_viewing.md")}
    try:
        return Study.create(folder, stimulus_set=built, settings=settings, documents=documents)
    except BaseException:  # a long save may be interrupted, and what it left would block a second try
        with suppress(OSError):
            (folder / "stimuli").rmdir()
        raise


def _task_note(built: StimulusSet) -> str:
    """A camera's numbered folders look like classes, so the choice is said aloud."""
    pictures, classes = counted(len(built.stimuli), "picture"), list(built.board.classes)
    if not classes:
        return f"The task is free viewing of {pictures}."
    return (
        f"The task is recognition of {pictures}, with the sub-folders as answers: {some_of(classes)}. "
        "For free viewing, put the pictures in one folder."
    )


def _settings_for(built: StimulusSet) -> Settings:
    kind = _RECOGNITION if built.board.classes else _FREE_VIEWING
    trials = min(kind.most_trials, len(built.stimuli))
    minutes = math.ceil(_READING_MINUTES + trials * kind.trial_minutes)
    no_bonus = {} if built.board.classes else {"bonus_cents_per_point": 0}
    values: dict[str, Any] = {
        "title": kind.title,
        "task": _recognition_rules(built.board) if built.board.classes else BUBBLEVIEW,
        "session": {"trials": trials, "estimated_minutes": minutes},
        "pay": {"base_pay_cents": minutes * CENTS_PER_MINUTE, **no_bonus},
        "prolific": {"description": kind.listing},
        "mturk": {"description": kind.listing},
        "text": _SIGN_GUIDE if built.board.classes and built.with_role("practice") else {},
        "check": [_ON_A_CLICK, kind.question],
    }
    return Settings.model_validate(values)


def _recognition_rules(board: Board) -> Rules:
    """The blur and the glimpses grow with the pictures, so that the task is as hard at any size."""
    size_px = min(max(round(max(board.rows, board.cols) / 15), 2), 200)
    return Rules(background="blur", blur_sigma_px=size_px, aperture="round", radius_px=size_px)
