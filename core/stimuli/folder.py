"""Builds a set from a researcher's own images: full-size pictures, or a grid of grey cells."""

from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal

import numpy as np

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.datasets import CLASSES, Characters
from attention_mnist.core.stimuli.folder_files import FolderFiles, ImageFile, drawn_lot, find_files
from attention_mnist.core.stimuli.folder_reading import FolderReader
from attention_mnist.core.stimuli.grids import (
    OWN_SIZE_UP_TO,
    Grid,
    as_drawing,
    as_photo,
    is_character,
    is_drawing,
    read_grey,
)
from attention_mnist.core.stimuli.names import set_name, some_of
from attention_mnist.core.stimuli.picture_folder import build_picture_set
from attention_mnist.core.stimuli.stimulus_set import PER_CLASS, RESERVES, Item, Provenance, Role, StimulusSet
from attention_mnist.core.task import Image

Tones = Literal["auto", "drawing", "photo"]
MIN_CELLS, USUAL_CELLS, MAX_CELLS = 8, 27, 96
CANVAS_PX = 288  # the most that leaves a margin on a phone
MIN_IN_MEAN = 2
SURVEYED = 200  # images that decide the grid and the tones
GLANCED_AT = 15  # images that decide whether there is to be a grid
TONES_NOTES = {
    "drawing": "Read as drawings: light ink on black. `--tones photo` keeps their colour and size.",
    "photo": "Read as photos, in their own tones. `--tones drawing` makes them light ink on black.",
}
FULL_SIZE_NOTE = "Kept as pictures in full colour. `--cells 27` makes a coarse grid of grey cells instead."


def build_folder_set(
    folder: str | Path,
    *,
    name: str | None = None,
    per_class: int | None = None,
    seed: int = 0,
    cells: int | None = None,
    tones: Tones = "auto",
    max_px: int | None = None,
    practice: Collection[str] = (),
    scratch: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    note: Callable[[str], None] = lambda text: None,
) -> StimulusSet:
    """`cells` is the longer side of a grid. `note` hears of files passed over and of choices made.

    Full-size pictures wait in the folder `scratch` until the set is saved.
    """
    folder = Path(folder).expanduser()
    name = _own_name(name or folder.resolve().name)
    if cells is not None and not MIN_CELLS <= cells <= MAX_CELLS:
        raise UserError(f"--cells must be from {MIN_CELLS} to {MAX_CELLS}, not {cells}.")
    if per_class is not None and per_class < 1:
        raise UserError(f"--per-class must be at least 1, not {per_class}.")
    wants_grid = cells is not None or tones == "drawing"
    if wants_grid and (max_px is not None or practice):
        raise UserError(
            "--max-px and --practice are for full-size pictures, and --cells and drawings for a grid."
        )
    files = find_files(folder)
    if files.passed_over:
        note(f"Passed over {some_of(files.passed_over)}.")
    if wants_grid and not files.classes:
        raise UserError(
            f"A grid needs classes, and {folder} has no sub-folders of images. Leave out --cells and --tones."
        )
    if tones == "auto" and files.classes and not (wants_grid or practice or max_px is not None):
        wants_grid = _are_characters(files.images)
        if not wants_grid:
            note(FULL_SIZE_NOTE)
    if wants_grid:
        return _build_grid(files, name, per_class, seed, cells, tones, progress, note)
    return build_picture_set(
        files,
        name,
        per_class=per_class,
        seed=seed,
        max_px=max_px,
        practice=practice,
        scratch=scratch,
        progress=progress,
        note=note,
    )


def _are_characters(files: list[ImageFile]) -> bool:
    """Faulty files have no say. They are named when all are read."""
    sample = files[:: -(-len(files) // GLANCED_AT)]
    votes = [vote for _, vote in FolderReader(len(sample), lambda *_: None).each(sample, is_character)]
    return bool(votes) and 2 * sum(votes) >= len(votes)


def _build_grid(
    files: FolderFiles,
    name: str,
    per_class: int | None,
    seed: int,
    cells: int | None,
    tones: Tones,
    progress: Callable[[int, int], None],
    note: Callable[[str], None],
) -> StimulusSet:
    per_class = _stimuli_per_class(files, per_class)
    images, tones = _convert(files.images, cells, tones, progress)
    note(TONES_NOTES[tones])
    labels = np.array([files.classes.index(file.label) for file in files.images])
    names = np.array([file.name for file in files.images])
    everything = Characters(files.classes, images, labels, names, np.ones(len(labels), dtype=np.bool_))
    items = [
        item for label in range(len(files.classes)) for item in _pick(everything, label, per_class, seed)
    ]
    # Among few images a stimulus would show through its own background, and a reserve may become one.
    hidden = [item.name for item in items if item.role != "practice"]
    board = everything.without_names(hidden).board(name, cell_px=CANVAS_PX // max(images.shape[1:]))
    rule = f"Read as {tones}s and picked at random. The means leave out the stimuli and reserves."
    source = f"A folder of {len(everything):,} images"
    return StimulusSet(board, tuple(items), Provenance(source, rule, seed, credit=""))


def usable_name(text: str) -> str:
    """For a set whose name nobody was asked for."""
    try:
        return _own_name(text)
    except UserError:
        return "pictures"


def _own_name(text: str) -> str:
    name = set_name(text)
    if name.lower() in CLASSES:
        raise UserError(f"{name!r} is the name of a standard set. Give your images another with --name.")
    return name


def _stimuli_per_class(files: FolderFiles, wanted: int | None) -> int:
    counts = Counter(file.label for file in files.images)
    per_class = wanted or max(1, min(PER_CLASS, *(counts[label] // 2 for label in files.classes)))
    needed = per_class + MIN_IN_MEAN
    if short := [f"{label!r} has {counts[label]}" for label in files.classes if counts[label] < needed]:
        raise UserError(
            f"Too few images: {some_of(short)}. Each class needs at least {needed} different PNG or JPEG "
            f"files directly in its folder: {per_class} to show and {MIN_IN_MEAN} for its mean."
        )
    return per_class


def _convert(
    files: list[ImageFile], cells: int | None, tones: Tones, progress: Callable[[int, int], None]
) -> tuple[Image, Tones]:
    """Each file's image. A sample settles the grid first, so that only small images stay in memory."""
    step = -(-len(files) // SURVEYED)
    sample = files[::step]
    rest = [file for position, file in enumerate(files) if position % step]
    reader = FolderReader(len(files), progress)
    surveyed = dict(reader.each(sample, read_grey))
    images = {}
    if surveyed:
        grid = _grid_for(list(surveyed.values()), cells)
        if tones == "auto":
            tones = "drawing" if np.mean([is_drawing(each) for each in surveyed.values()]) >= 0.5 else "photo"
        convert = as_drawing if tones == "drawing" else as_photo
        images = {file: convert(picture, grid) for file, picture in surveyed.items()}
        images |= {file: convert(picture, grid) for file, picture in reader.each(rest, read_grey)}
    reader.require_no_faults()
    return np.stack([images[file] for file in files]), tones


def _grid_for(pictures: list[Image], cells: int | None) -> Grid:
    """As wide and high, in proportion, as the median picture."""
    longer = float(np.median([max(picture.shape) for picture in pictures]))
    cells = cells or (max(round(longer), MIN_CELLS) if longer <= OWN_SIZE_UP_TO else USUAL_CELLS)
    aspect = float(np.exp(np.median([np.log(picture.shape[1] / picture.shape[0]) for picture in pictures])))
    shorter = max(round(cells * min(aspect, 1 / aspect)), MIN_CELLS)
    return Grid(rows=shorter, cols=cells) if aspect >= 1 else Grid(rows=cells, cols=shorter)


def _pick(everything: Characters, label: int, per_class: int, seed: int) -> list[Item]:
    members = np.flatnonzero(everything.labels == label).tolist()
    order = sorted(members, key=lambda index: drawn_lot(seed, str(everything.names[index])))
    reserves = min(RESERVES, (len(order) - per_class - 1) // 2)
    counts: dict[Role, int] = {"stimulus": per_class, "reserve": reserves, "practice": 1}
    roles = [role for role, count in counts.items() for _ in range(count)]
    return [everything.item(index, role) for index, role in zip(order, roles, strict=False)]
