"""An export's manifest and checksums: what the tables cannot say, and proof that they are whole."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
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
_SIZES = ("width_px", "height_px")  # only where there are maps by picture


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


class Fingerprints:
    """A hash of each column's values, which saving in a spreadsheet leaves alone unless it alters them."""

    def __init__(self) -> None:
        self._tables: dict[str, dict[str, _Fingerprint]] = defaultdict(lambda: defaultdict(_Fingerprint))
        self._has_maps = self._has_provisional = False

    def add(self, piece: Dataset) -> None:
        """Takes the next slice of a source."""
        whole = {} if self._tables else piece.task_tables
        columns = {table: list(names) for table, names in _FINGERPRINTED.items()}
        columns["trials"] += [each.name for each in piece.factors]
        if any(rules.confidence_levels for rules in piece.numbered_rules.values()):
            columns["trials"] += ["confidence"]
        columns["trials"] += _SIZES
        for table, rows in {"trials": piece.trials, "episodes": piece.episodes, **whole}.items():
            for name in columns.get(table, rows.columns):
                self._tables[table][name].add(rows[name])
        self._has_maps |= piece.has_picture_maps
        self._has_provisional |= bool(piece.trials["provisional"].any())

    def by_table(self) -> dict[str, dict[str, str]]:
        return {
            table: {name: each.text() for name, each in own.items() if self._has_maps or name not in _SIZES}
            for table, own in self._tables.items()
        }

    def changed(self, exported: Mapping[str, Mapping[str, str]]) -> Iterator[tuple[str, str]]:
        """Each table and column whose values are not those with the exported fingerprints."""
        unchecked = set()
        if "provisional" not in exported.get("trials", {}):  # from when provisional trials were still usable
            unchecked = {"provisional", "usable"} if self._has_provisional else {"provisional"}
        for table, found in self.by_table().items():
            for name in found:
                if name not in unchecked and found[name] != exported.get(table, {}).get(name):
                    yield table, name


def write_checksums(folder: Path, known: Mapping[str, str]) -> None:
    """In the form that `sha256sum --check` reads. Files whose sums are `known` are not read again."""
    (folder / CHECKSUMS).write_bytes(_checksum_lines(folder, known))


def is_untouched(folder: Path) -> bool:
    """Whether the folder holds an export as it was written, and nothing else."""
    listed = folder / CHECKSUMS
    return listed.is_file() and listed.read_bytes() == _checksum_lines(folder, {})


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _files(folder: Path) -> list[Path]:
    ignored = (CHECKSUMS, ".DS_Store", "Thumbs.db")
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.name not in ignored)


def _checksum_lines(folder: Path, known: Mapping[str, str]) -> bytes:
    names = (path.relative_to(folder).as_posix() for path in _files(folder))
    return "".join(f"{known.get(name) or sha256_of(folder / name)}  {name}\n" for name in names).encode()


class _Fingerprint:
    """Of a column's numbers, or of its distinct texts followed by the place of each row's among them."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._places: dict[str, int] = {}
        self._waiting: list[np.ndarray] = []  # for the texts, which are known only at the end

    def add(self, column: "pd.Series") -> None:
        if not isinstance(column.dtype, pd.CategoricalDtype):
            self._hash.update(
                np.rint(np.nan_to_num(column.to_numpy(np.float64), nan=-1) * 1e6).astype("<f8").data
            )
            return
        case, distinct = pd.factorize(column)
        places = [*(self._places.setdefault(name, len(self._places)) for name in distinct.tolist()), -1]
        values = np.array(places, dtype=np.min_scalar_type(-1 - len(self._places)))[case]
        if column.name == "participant":  # figures depend on who is the same person, not on the pseudonym
            self._hash.update(values.astype("<f8").data)
        else:
            self._waiting.append(values)

    def text(self) -> str:
        found = self._hash
        if self._waiting:
            found = hashlib.sha256(orjson.dumps([name.strip() for name in self._places]))
            for values in self._waiting:
                found.update(values.astype("<f8").data)
        return found.hexdigest()[:16]
