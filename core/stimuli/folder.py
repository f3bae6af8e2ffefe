"""Builds a set from a researcher's own images, one sub-folder per class."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.datasets import CLASSES, Characters
from attention_mnist.core.stimuli.folder_files import FolderFiles, ImageFile, find_files
from attention_mnist.core.stimuli.names import set_name, some_of
from attention_mnist.core.stimuli.grids import Grid, as_drawing, as_photo, is_drawing, read_grey
from attention_mnist.core.stimuli.picture_files import UnreadablePicture
from attention_mnist.core.stimuli.stimulus_set import PER_CLASS, RESERVES, Item, Provenance, Role, StimulusSet
from attention_mnist.core.task import Image

Tones = Literal["auto", "drawing", "photo"]
MIN_CELLS, USUAL_CELLS, MAX_CELLS = 8, 27, 96
OWN_SIZE_UP_TO = 32  # images as small as this keep one cell per pixel
CANVAS_PX = 288  # the most that leaves a margin on a phone
MIN_IN_MEAN = 2
SURVEYED = 200  # images that decide the grid and the tones
BATCH = 32
TONES_NOTES = {
    "drawing": "Read as drawings: light ink on black. `--tones photo` keeps their own tones.",
    "photo": "Read as photos, in their own tones. `--tones drawing` makes them light ink on black.",
}


def build_folder_set(
    folder: str | Path,
    *,
    name: str | None = None,
    per_class: int | None = None,
    seed: int = 0,
    cells: int | None = None,
    tones: Tones = "auto",
    progress: Callable[[int, int], None] = lambda done, total: None,
    note: Callable[[str], None] = lambda text: None,
) -> StimulusSet:
    """`cells` is the longer side of the grid. `note` hears of files passed over and of choices made."""
    folder = Path(folder).expanduser()
    name = _own_name(name or folder.resolve().name)
    if cells is not None and not MIN_CELLS <= cells <= MAX_CELLS:
        raise UserError(f"--cells must be from {MIN_CELLS} to {MAX_CELLS}, not {cells}.")
    files = find_files(folder)
    if files.passed_over:
        note(f"Passed over {some_of(files.passed_over)}.")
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


def _own_name(text: str) -> str:
    name = set_name(text)
    if name.lower() in CLASSES:
        raise UserError(f"{name!r} is the name of a standard set. Give your images another with --name.")
    return name


def _stimuli_per_class(files: FolderFiles, wanted: int | None) -> int:
    if wanted is not None and wanted < 1:
        raise UserError(f"--per-class must be at least 1, not {wanted}.")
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
    faults: list[str] = []
    surveyed = dict(_read(sample, faults, lambda done: progress(done, len(files))))
    images = {}
    if surveyed:
        grid = _grid_for(list(surveyed.values()), cells)
        if tones == "auto":
            tones = "drawing" if np.mean([is_drawing(each) for each in surveyed.values()]) >= 0.5 else "photo"
        convert = as_drawing if tones == "drawing" else as_photo
        images = {name: convert(picture, grid) for name, picture in surveyed.items()}
        for name, picture in _read(rest, faults, lambda done: progress(len(sample) + done, len(files))):
            images[name] = convert(picture, grid)
    if faults:
        raise UserError(f"{some_of(sorted(faults), 10, '; ')}. Replace or remove, then build again.")
    return np.stack([images[file.name] for file in files]), tones


def _read(
    files: list[ImageFile], faults: list[str], progress: Callable[[int], None]
) -> Iterator[tuple[str, Image]]:
    """Yields the readable pictures by name, and adds the others to `faults`."""

    def attempt(file: ImageFile) -> Image | None:
        try:
            return read_grey(file.path)
        except UnreadablePicture as fault:
            faults.append(f"{file.name} {fault.fault}")
            return None

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # about large pictures and odd metadata
        for start in range(0, len(files), BATCH):
            batch = files[start : start + BATCH]
            pictures = zip(batch, list(pool.map(attempt, batch)), strict=True)
            yield from ((file.name, picture) for file, picture in pictures if picture is not None)
            progress(start + len(batch))


def _grid_for(pictures: list[Image], cells: int | None) -> Grid:
    """As wide and high, in proportion, as the median picture."""
    longer = float(np.median([max(picture.shape) for picture in pictures]))
    cells = cells or (max(round(longer), MIN_CELLS) if longer <= OWN_SIZE_UP_TO else USUAL_CELLS)
    aspect = float(np.exp(np.median([np.log(picture.shape[1] / picture.shape[0]) for picture in pictures])))
    shorter = max(round(cells * min(aspect, 1 / aspect)), MIN_CELLS)
    return Grid(rows=shorter, cols=cells) if aspect >= 1 else Grid(rows=cells, cols=shorter)


def _pick(everything: Characters, label: int, per_class: int, seed: int) -> list[Item]:
    """Ordered by a hash of each name, so that one file more or less changes at most one stimulus."""
    members = np.flatnonzero(everything.labels == label).tolist()
    order = sorted(
        members, key=lambda index: hashlib.sha256(f"{seed} {everything.names[index]}".encode()).digest()
    )
    reserves = min(RESERVES, (len(order) - per_class - 1) // 2)
    counts: dict[Role, int] = {"stimulus": per_class, "reserve": reserves, "practice": 1}
    roles = [role for role, count in counts.items() for _ in range(count)]
    return [everything.item(index, role) for index, role in zip(order, roles, strict=False)]
