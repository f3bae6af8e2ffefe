"""Writes an export, whole or not at all."""

import json
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from attention_mnist.analysis.columns import is_free_text
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.authors_format import AuthorsFiles, limits_of_format
from attention_mnist.analysis.exports.card import write_card
from attention_mnist.analysis.exports.contents import SCANPATHS_FILE, Tables
from attention_mnist.analysis.exports.croissant import write_croissant
from attention_mnist.analysis.exports.datasheet import DATASHEET, datasheet
from attention_mnist.analysis.exports.manifest import (
    FORMATS,
    MANIFEST,
    Fingerprints,
    Format,
    format_version_of,
    is_untouched,
    sha256_of,
    write_checksums,
)
from attention_mnist.analysis.slices import Say, joined, narrowed, slices_of
from attention_mnist.analysis.sources.any_source import read_slices
from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.files import write_through

# All that is kept in memory of each trial, for the counts and the datasheet, and of each click on a picture.
_COUNTED = {"trial", "participant", "session", "set", "protocol", "stimulus", "label", "usable", "exclusion"}
_COUNTED |= {"correct", "condition", "description", "width_px", "height_px"}
_MAPPED = {"trial", "row", "col", "fixed"}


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


class _Written(NamedTuple):
    data: Dataset  # in outline
    rows: dict[str, int]  # by file
    contents: Mapping[str, Any]  # for the manifest
    checksums: Mapping[str, str] = {}  # those worked out already


def export(
    source: str | Path | Dataset,
    out: str | Path,
    format: Format = "csv",
    *,
    kind: str | None = None,
    free_text: bool = False,
    data: str | Path | None = None,
    say: Say = str,
) -> Export:
    """Writes one kind of session of a source to the folder `out`. `load` explains the last four options."""
    if format not in FORMATS:
        raise UserError(f"{format!r} is not an export format. {suggestion(format, FORMATS)}")
    folder = Path(out).expanduser().resolve()
    with ExitStack() as stack:
        if isinstance(source, Dataset):
            slices = slices_of(source)
        else:
            flags = format != "attentionmnist"
            slices = read_slices(
                source, kind=kind, data=data, free_text=free_text, flags=flags, lean=False, say=say
            )
            stack.enter_context(closing(slices))
        slices = (_exportable(each, free_text=free_text) for each in slices)
        first = next(slices)
        identity = {"name": first.name, "kind": first.kind, "format": format}
        slices = chain(iter([first]), slices)
        del first  # or it would stay in memory to the end
        _check_target(folder, identity)
        scratch = stack.enter_context(_replacing_folder(folder))
        write = _write_authors_format if format == "attentionmnist" else _write_tables
        written = write(slices, scratch, format, say)
        dataset, rows = written.data, _describe(written, scratch, format, identity)
        say("checksums")
        write_checksums(scratch, written.checksums)
        _check_target(folder, identity)  # again, since something may have been saved there meanwhile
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


def _exportable(piece: Dataset, *, free_text: bool) -> Dataset:
    trials, sessions = (
        table.drop(columns=[name for name in table.columns if is_free_text(name) and not free_text])
        for table in (piece.trials, piece.sessions)
    )
    return replace(
        piece, trials=trials, sessions=sessions, publication=piece.publication.covering(piece.sets)
    )


def _outline(slices: Iterable[Dataset], *takers: Callable[[Dataset], None]) -> Dataset:
    """Hands each slice to the takers, and returns what is needed of the whole once they are written."""

    def outline(piece: Dataset) -> Dataset:
        for take in takers:
            take(piece)
        trials = narrowed(piece.trials, _COUNTED | {each.name for each in piece.factors})
        trials = trials.astype(dict.fromkeys(("session", "width_px", "height_px"), "Int32"))
        clicks = piece.episodes if piece.has_picture_maps else piece.episodes.iloc[:0]
        return replace(piece, trials=trials, episodes=narrowed(clicks, _MAPPED))

    return joined(map(outline, slices))


def _write_tables(slices: Iterable[Dataset], folder: Path, format: Format, say: Say) -> _Written:
    fingerprints = Fingerprints()
    with Tables(folder, format) as files:
        data = _outline(slices, files.add_slice, fingerprints.add)
        tables = files.finish(data, say)
    say("checksums")
    sums = {file: sha256_of(folder / file) for each in tables for file in each.files}
    write_croissant(data, tables, folder, sums, datetime.now(UTC).date())
    write_card(data, tables, folder)
    contents = {
        "fingerprints": fingerprints.by_table(),
        "questions": [each._asdict() for each in data.questions],
        "task_tables": list(data.task_tables),
        "parameters": dict(data.parameters),
    }
    return _Written(data, {each.file: each.rows for each in tables}, contents, sums)


def _write_authors_format(slices: Iterable[Dataset], folder: Path, _: Format, say: Say) -> _Written:
    with AuthorsFiles(folder) as writer:
        data = _outline(slices, writer.add_slice)
        files = writer.finish(data, say)
    return _Written(
        replace(data, notes=tuple(dict.fromkeys([*data.notes, *limits_of_format(data)]))),
        {each.file: each.records for each in files} | {SCANPATHS_FILE: writer.rows[folder / SCANPATHS_FILE]},
        {"data_files": [{k: v for k, v in each._asdict().items() if v is not None} for each in files]},
    )


def _describe(written: _Written, folder: Path, format: Format, identity: Mapping[str, str]) -> dict[str, int]:
    """Adds the sets, the manifest and the datasheet. Returns the rows of the files that matter."""
    (data, rows, contents, _), software, now = written, version("attention-mnist"), datetime.now(UTC)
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
