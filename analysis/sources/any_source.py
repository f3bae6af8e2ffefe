"""Finds out what kind of source a path is."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.manifest import MANIFEST
from attention_mnist.analysis.slices import Say, joined, measured_only, slices_of
from attention_mnist.core.errors import UserError


def load(
    source: str | Path,
    *,
    kind: str | None = None,
    data: str | Path | None = None,
    free_text: bool = False,
    flags: bool = True,
    lean: bool = False,
    say: Say = str,
) -> Dataset:
    """Reads a study's folder, an export's folder (or a table in it), or a published JSON file.

    `kind` picks a study's sessions: by default the live ones, or the only kind that it has.
    `data` is the folder with MNIST and EMNIST, for a published file's images.
    `free_text` also reads what a study's participants wrote in their own words.
    `flags` brings a study's quality flags up to date and reads them; without it they are empty.
    `lean` keeps of the episodes only what `analyze` reads, in a fifth of the memory.
    `say` hears how far the reading has come.
    """
    slices = read_slices(source, kind=kind, data=data, free_text=free_text, flags=flags, lean=lean, say=say)
    with closing(slices):
        return joined(map(measured_only, slices) if lean else slices)


def read_slices(
    source: str | Path,
    *,
    kind: str | None,
    data: str | Path | None,
    free_text: bool,
    flags: bool,
    lean: bool,
    say: Say,
) -> Generator[Dataset, None, None]:
    """Close it when done. Damage may be found, and raised, even after the last slice."""
    path = Path(source).expanduser()
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a study, an export or a published JSON file.")
    folder = path if path.is_dir() else path.parent
    # Each reader is imported when it is needed: a published file should not wait for SQLAlchemy.
    if (folder / "study.toml").is_file() and (path.is_dir() or path.name in ("study.toml", "study.db")):
        from attention_mnist.analysis.sources.study import study_slices
        from attention_mnist.core.backup_reading import open_to_read

        with open_to_read(folder) as study:
            yield from study_slices(study, kind, free_text=free_text, flags=flags, lean=lean, say=say)
    elif export := _export_holding(path, folder):
        from attention_mnist.analysis.sources.exported import export_slices

        yield from export_slices(export, path, kind, lean=lean, say=say)
    elif path.is_file() and path.suffix.lower() not in (".csv", ".parquet", ".xlsx", ".zip"):
        from attention_mnist.analysis.sources.published import load_published

        yield from slices_of(load_published(path, data))
    else:
        raise UserError(
            f"{path} is not a study (no study.toml) or part of an export (no {MANIFEST}). "
            "Give the study's folder, the export's whole folder, unzipped, or a published JSON file."
        )


def _export_holding(path: Path, folder: Path) -> Path | None:
    if (folder / MANIFEST).is_file() and (path.suffix.lower() != ".json" or path.name == MANIFEST):
        return folder
    above = folder.resolve().parent
    return above if folder.resolve().name == "Data" and (above / MANIFEST).is_file() else None
