"""Writes an export, whole or not at all."""

import json
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from attention_mnist.analysis.columns import is_free_text
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.authors_format import limits_of_format, write_authors_format
from attention_mnist.analysis.exports.card import write_card
from attention_mnist.analysis.exports.contents import SCANPATHS_FILE, write_tables
from attention_mnist.analysis.exports.croissant import write_croissant
from attention_mnist.analysis.exports.datasheet import DATASHEET, datasheet
from attention_mnist.analysis.exports.manifest import (
    FORMATS,
    MANIFEST,
    Format,
    fingerprints,
    format_version_of,
    is_untouched,
    write_checksums,
)
from attention_mnist.analysis.exports.tables import write_table
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.files import write_through


@dataclass(frozen=True)
class Export:
    folder: Path
    format: Format
    kind: str
    trials: int  # in the files
    usable_trials: int
    rows: Mapping[str, int]  # by file
    notes: Sequence[str]
    not_usable: Mapping[str, int]  # trials by the reason; the authors' format leaves them out
    sessions: Mapping[str, int]  # by outcome, or under_way
    unstated: Sequence[str]  # the settings of [publishing] that a published data set should have


def export(
    source: str | Path | Dataset,
    out: str | Path,
    format: Format = "csv",
    *,
    kind: str | None = None,
    free_text: bool = False,
    data: str | Path | None = None,
) -> Export:
    """Writes one kind of session of a source to the folder `out`. `load` explains the last three options."""
    if format not in FORMATS:
        raise UserError(f"{format!r} is not an export format. {suggestion(format, FORMATS)}")
    dataset = (
        source
        if isinstance(source, Dataset)
        else load(source, kind=kind, data=data, free_text=free_text, flags=format != "attentionmnist")
    )
    if not free_text:
        trials, sessions = (
            table.drop(columns=[name for name in table.columns if is_free_text(name)])
            for table in (dataset.trials, dataset.sessions)
        )
        dataset = replace(dataset, trials=trials, sessions=sessions)
    dataset = replace(dataset, publication=dataset.publication.covering(dataset.sets))
    if format == "attentionmnist":
        dataset = replace(dataset, notes=tuple(dict.fromkeys([*dataset.notes, *limits_of_format(dataset)])))
    folder = Path(out).expanduser().resolve()
    identity = {"name": dataset.name, "kind": dataset.kind, "format": format}
    _check_target(folder, identity)
    with _replacing_folder(folder) as scratch:
        rows = _write(dataset, scratch, format, identity)
    total, usable = dataset.trial_counts()
    lacking = [
        f"{info.name} has no images: {info.missing_images}"
        for info in dataset.sets.values()
        if not info.versions
    ]
    notes = [*dataset.notes, *lacking]
    return Export(
        folder,
        format,
        dataset.kind,
        usable if format == "attentionmnist" else total,
        usable,
        rows,
        notes,
        dataset.not_usable(),
        dataset.session_outcomes(),
        dataset.publication.unstated(),
    )


def _write(data: Dataset, folder: Path, format: Format, identity: Mapping[str, str]) -> dict[str, int]:
    software, now = version("attention-mnist"), datetime.now(UTC)
    contents: dict[str, Any]
    if format == "attentionmnist":
        files = write_authors_format(data, folder)
        write_table(scanpaths := data.usable().scanpaths(), folder / SCANPATHS_FILE)
        rows = {each.file: each.records for each in files} | {SCANPATHS_FILE: len(scanpaths)}
        contents = {
            "data_files": [{k: v for k, v in each._asdict().items() if v is not None} for each in files]
        }
    else:
        tables = write_tables(data, folder, format)
        write_croissant(data, tables, folder, now.date())
        write_card(data, tables, folder)
        rows = {each.file: len(each.rows) for each in tables}
        contents = {
            "fingerprints": fingerprints(data),
            "questions": [each._asdict() for each in data.questions],
            "task_tables": list(data.task_tables),
            "parameters": dict(data.parameters),
        }
    for info in data.sets.values():
        for (
            name,
            stimulus_set,
        ) in info.versions.items():  # without full-size pictures, which have their folder
            (folder / "sets").mkdir(exist_ok=True)
            (folder / "sets" / f"{name}.npz").write_bytes(stimulus_set.to_bytes())
    manifest = {
        "format_version": format_version_of(data),
        **identity,
        "software_version": software,
        "exported_at": now.isoformat(timespec="seconds"),
        "notes": data.notes,
        "credits": data.credits,
        "publication": asdict(data.publication),
        "protocols": {number: asdict(rules) for number, rules in data.numbered_rules.items()},
        "factors": [each._asdict() for each in data.factors],
        "sets": [
            {
                "name": each.name,
                "classes": each.classes,
                "rows": each.rows,
                "cols": each.cols,
                "cell_px": each.cell_px,
                "is_picture": each.is_picture,
                "versions": list(each.versions),
                "retired": sorted(each.retired),
            }
            for each in data.sets.values()
        ],
        "rows": rows,
        **contents,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    if data.task_tables:  # beside which the click task's empty tables would read as lost data
        rows = {file: count for file, count in rows.items() if count}
    made = f"Exported on {now:%Y-%m-%d} by attention-mnist {software}."
    (folder / DATASHEET).write_text(datasheet(data, format, rows, made), encoding="utf-8")
    write_checksums(folder)
    return rows


def _check_target(folder: Path, identity: Mapping[str, str]) -> None:
    """Only an earlier export of the same thing, with no change or addition, is ever replaced."""
    if folder.is_file() or folder == Path.cwd():
        raise UserError(
            f"An export needs a folder of its own. Choose one such as {folder.parent / 'export'}."
        )
    if not folder.exists() or not any(folder.iterdir()):
        return
    if not ((folder / MANIFEST).is_file() and is_untouched(folder)):
        raise UserError(
            f"{folder} holds files that an export did not write, or that have changed. Choose a new folder."
        )
    earlier = json.loads((folder / MANIFEST).read_bytes())
    if any(earlier[key] != value for key, value in identity.items()):
        raise UserError(
            f"{folder} holds another export ({earlier['name']}, {earlier['kind']}, {earlier['format']}). "
            "Choose a new folder."
        )


@contextmanager
def _replacing_folder(folder: Path) -> Iterator[Path]:
    scratch = folder.with_name(f".{folder.name}.{secrets.token_hex(4)}.partial")
    earlier = scratch.with_suffix(".earlier")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for path in filter(Path.is_file, scratch.rglob("*")):
            write_through(path)
        if folder.exists():
            folder.rename(earlier)
        scratch.rename(folder)
    finally:
        if earlier.exists() and not folder.exists():
            earlier.rename(folder)
        for leftover in (scratch, earlier):
            shutil.rmtree(leftover, ignore_errors=True)
