"""Turns what `analyze` was given into points on pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.exams.columns import TASK_TABLES
from attention_mnist.analysis.exports.manifest import MANIFEST
from attention_mnist.analysis.pictures.folder import Folder
from attention_mnist.analysis.pictures.names import match_names
from attention_mnist.analysis.pictures.points import Picture, Points, Viewed, points_of
from attention_mnist.analysis.pictures.table_file import SUFFIXES
from attention_mnist.analysis.pictures.tables import load_table
from attention_mnist.core.errors import UserError

_TABLES_OF_EXPORTS = (
    "trials",
    "episodes",
    "sessions",
    "stimuli",
    "questions",
    "scanpaths",
    "maps",
    *TASK_TABLES,
)


def is_table_of_points(source: str | Path) -> bool:
    """An export's own table stands for the whole export, which knows kinds, conditions and what is usable."""
    path = Path(source).expanduser()
    return path.is_file() and path.suffix.lower() in SUFFIXES and not is_exported(path)


def is_exported(source: str | Path | Dataset) -> bool:
    """An export's folder, or one of its own tables."""
    if isinstance(source, Dataset):
        return False
    path = Path(source).expanduser()
    is_own_table = path.stem in _TABLES_OF_EXPORTS and path.with_name(MANIFEST).is_file()
    return is_own_table or (path / MANIFEST).is_file()


def gather(
    sources: Sequence[Dataset | Path], against: Dataset | Path | None, images: str | Path | None
) -> tuple[list[Points], list[Points]]:
    """The points of the sources, and those that they are compared with.

    Digits and the like have maps by class, so they get maps by picture only for a comparison.
    """
    given = [*sources, *([against] if against else [])]
    of_studies = {
        each: [points_of(part) for part in each.parts() if against or not part.has_cell_measures]
        for each in given
        if isinstance(each, Dataset)
    }
    tables = [each for each in given if isinstance(each, Path)]
    studied = {n: p for parts in of_studies.values() for part in parts for n, p in part.pictures.items()}
    pictures: Mapping[str, Picture] = Folder(Path(images).expanduser()) if tables and images else studied
    if tables and not pictures:
        raise UserError(
            f"{tables[0]} is not part of an export (no {MANIFEST}). "
            "If it is a table of points, give the folder of its pictures with --images."
        )
    whose = str(images or " or ".join(each.name for each in of_studies))
    found = {each: load_table(each, _title_of(each, tables), pictures, whose) for each in tables} | of_studies
    own = [points for each in dict.fromkeys(sources) for points in found[each]]
    return own, [_marked(points) for points in found[against]] if against else []


def _title_of(table: Path, tables: Sequence[Path]) -> str:
    """Its file's name, unless another table has the same."""
    return str(table) if any(each.name == table.name and each != table for each in tables) else table.name


def paired(points: Points, other: Points) -> dict[str, Viewed]:
    """The other's points on the pictures that both have, by the first's names and in its pixels."""
    names = match_names(other.viewed, points.pictures, other.name)
    return {
        name: _rescaled(other.viewed[theirs], points, name, other.name)
        for theirs, name in sorted(names.items(), key=lambda pair: pair[1])
        if name in points.viewed
    }


def _rescaled(viewed: Viewed, points: Points, name: str, whose: str) -> Viewed:
    size = points.viewed[name].size
    scale = np.divide(size, viewed.size)
    if abs(scale[0] / scale[1] - 1) > 0.01:
        raise UserError(
            f"{name} is {size.width_px}×{size.height_px} in {points.name} but {viewed.size.width_px}×"
            f"{viewed.size.height_px} in {whose}, so one is cropped. Use the same pictures."
        )
    return Viewed(size, np.floor((viewed.pixels + 0.5) * scale), viewed.viewer)


def _marked(points: Points) -> Points:
    """A study that is only compared with is named nowhere else, so its kind is stated here."""
    if points.data is None or points.kind not in KIND_NOTES:
        return points
    name = f"{points.name} ({points.kind})"
    return replace(points, name=name, notes=(f"{name}: {KIND_NOTES[points.kind]}",))
