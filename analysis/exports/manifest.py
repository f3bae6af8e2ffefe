"""An export's manifest and checksums: what the tables cannot say, and proof that they are whole."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import orjson
import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.core.task import Rules

MANIFEST = "manifest.json"
CHECKSUMS = "checksums.sha256"
FORMAT_VERSIONS = (1, 2)
# A reader of format 1 does not know these rules, and would take their defaults.
_RULES_SINCE_2 = ("aperture", "glimpses", "background", "ending", "limit", "response")

Format = Literal["csv", "parquet", "attentionmnist"]
FORMATS: tuple[Format, ...] = ("csv", "parquet", "attentionmnist")

# Every figure follows from these columns.
_FINGERPRINTED = {
    "trials": (
        "trial",
        "participant",
        "set",
        "protocol",
        "stimulus",
        "label",
        "status",
        "provisional",
        "usable",
    ),
    "episodes": ("trial", "episode", "row", "col", "classes", "duration_s"),
}


class DataFile(NamedTuple):
    """A file of an export in the authors' format."""

    file: str
    set: str
    protocol: int
    records: int
    glimpses: int | None = None  # in all, given only if some records have fewer than their rules allow
    levels: dict[str, str] | None = None  # by factor


def format_version_of(data: Dataset) -> int:
    """The oldest format whose readers would get this data right."""
    has_new_rules = any(
        getattr(rules, name) != getattr(Rules, name)
        for rules in data.numbered_rules.values()
        for name in _RULES_SINCE_2
    )
    has_pictures = any(info.is_picture for info in data.sets.values())
    return 2 if has_new_rules or has_pictures or data.factors or data.task_tables else 1


def fingerprints(data: Dataset) -> dict[str, dict[str, str]]:
    """A hash of each column's values, which saving in a spreadsheet leaves alone unless it alters them."""
    tables = {"trials": data.trials, "episodes": data.episodes, **data.task_tables}
    columns = {table: list(names) for table, names in _FINGERPRINTED.items()}
    columns["trials"] += [each.name for each in data.factors]
    if any(rules.confidence_levels for rules in data.numbered_rules.values()):
        columns["trials"] += ["confidence"]
    if data.has_picture_maps:
        columns["trials"] += ["width_px", "height_px"]
    columns |= {name: list(table.columns) for name, table in data.task_tables.items()}
    return {
        table: {name: _fingerprint(tables[table][name]) for name in names} for table, names in columns.items()
    }


def changed_columns(data: Dataset, exported: Mapping[str, Mapping[str, str]]) -> Iterator[tuple[str, str]]:
    """Each table and column whose values are not those with the exported fingerprints."""
    unchecked = set()
    if "provisional" not in exported.get("trials", {}):  # written when provisional trials were still usable
        unchecked = {"provisional", "usable"} if data.trials["provisional"].any() else {"provisional"}
    for table, found in fingerprints(data).items():
        for name in found:
            if name not in unchecked and found[name] != exported.get(table, {}).get(name):
                yield table, name


def write_checksums(folder: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    (folder / CHECKSUMS).write_bytes(_checksum_lines(folder, _files(folder)))


def is_untouched(folder: Path) -> bool:
    """Whether the folder holds an export as it was written, and nothing else."""
    listed = folder / CHECKSUMS
    return listed.is_file() and listed.read_bytes() == _checksum_lines(folder, _files(folder))


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _files(folder: Path) -> list[Path]:
    ignored = (CHECKSUMS, ".DS_Store", "Thumbs.db")
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.name not in ignored)


def _checksum_lines(folder: Path, files: Sequence[Path]) -> bytes:
    return "".join(f"{sha256_of(path)}  {path.relative_to(folder).as_posix()}\n" for path in files).encode()


def _fingerprint(column: "pd.Series") -> str:
    names = b""
    if isinstance(column.dtype, pd.CategoricalDtype):
        values, distinct = pd.factorize(column)
        if column.name != "participant":  # figures depend on who is the same person, not on the pseudonym
            names = orjson.dumps([name.strip() for name in distinct])
    else:
        values = np.rint(np.nan_to_num(column.to_numpy(np.float64), nan=-1) * 1e6)
    return hashlib.sha256(names + values.astype("<f8").tobytes()).hexdigest()[:16]
