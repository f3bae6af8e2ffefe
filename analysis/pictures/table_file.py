"""Reads a table of points as people, spreadsheets and eye trackers save it."""

import csv
import re
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow.parquet

from attention_mnist.core.errors import UserError
from attention_mnist.core.table_text import (
    HEADER_SEARCH_LINES,
    NO_VALUE,
    SPREADSHEET_SUFFIXES,
    candidates,
    column_places,
    fitted,
    reading,
    trimmed,
)

MOST_ROWS = 5_000_000

SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".parquet", *SPREADSHEET_SUFFIXES)
COORDINATES = ("x_px", "y_px")

_PLACE = (
    "(current|mapped|mean|avg|fix|fixation|gaze|eye|click|mouse|point|pos|position|loc|location|coord"
    "|coordinate|center|centre|image|img|in|mcs|px|pix|pixel)s?"
)
_LABEL = "(file|name|id|path|url|label|code|number|no|nr|num|index)"
# For each column, the names that it goes by, in small letters and without punctuation. Earlier ones win.
_NAMES = {
    "image": (
        "image",
        f"(presented)?(image|img|picture|pic|photo|stimulus|stimuli|stim|media|scene){_LABEL}*",
        "file(name|path)?|path",
    ),
    "x_px": ("xpx", f"({_PLACE})*x({_PLACE})*"),
    "y_px": ("ypx", f"({_PLACE})*y({_PLACE})*"),
    "viewer": (
        "viewer",
        "participant",
        f"(viewer|participant|subject|subj|sub|observer|worker|user|person){_LABEL}*",
        "pid|recordingsessionlabel",
    ),
    "condition": ("condition",),
    "kind": ("kind",),
    "usable": ("usable",),
}
_NEEDED = ("image", *COORDINATES)
_TOO_WIDE = "If the numbers have decimal commas, save the table with semicolons; otherwise name every column."
_THOUSANDS_OR_DECIMALS = r"-?[1-9][.,]\d{3}"


def read_points(path: Path) -> pd.DataFrame:
    """The columns of _NAMES that it has, as text but for the coordinates, which are NaN where missing.

    The index holds each row's line in the file.
    """
    with reading(path):
        cells = _read_parquet(path) if path.suffix.lower() == ".parquet" else _read_text(path)
    _require_few_enough(path, len(cells))
    table = pd.DataFrame({name: _trimmed(cells[name]) for name in cells if name not in COORDINATES})
    table[list(COORDINATES)] = _coordinates(path, cells)
    return table


def _require_few_enough(path: Path, rows: int) -> None:
    if rows > MOST_ROWS:
        raise UserError(f"{path} has over {MOST_ROWS:,} rows. Split it by picture, or give fixations only.")


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            _require_few_enough(path, file.metadata.num_rows)  # a small file can hold billions
            stored = file.read().replace_schema_metadata()  # pandas trusts its own notes there
        stored.validate(full=True)
        table: pd.DataFrame = stored.to_pandas()
    except pyarrow.ArrowException as error:
        raise ValueError(error) from error
    places = _columns(path, [str(name) for name in table.columns])
    cells = table.iloc[:, list(places.values())].astype("string").fillna("")
    return cells.set_axis(list(places), axis=1).set_axis(range(1, len(cells) + 1))


def _read_text(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig", newline="") as file:
        above, delimiter, header = _find_header(path, file)
        places = _columns(path, header)
        columns: dict[str, list[str]] = {name: [] for name in places}
        lines, reader = [], csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in islice(reader, MOST_ROWS + 1):
            if row == header or (row and row[0].startswith("#") and len(row) != len(header)):
                continue  # files that were joined repeat their headers
            line = above + 1 + reader.line_num
            if len(row) != len(header):
                row = fitted(path, line, row, len(header), _TOO_WIDE)
            lines.append(line)
            for name, place in places.items():
                columns[name].append(sys.intern(row[place]))  # most values come again and again
    return pd.DataFrame(columns, index=lines, dtype=object)


def _find_header(path: Path, file: TextIO) -> tuple[int, str, list[str]]:
    """The lines above the header, its separator and its names. The file is left just after it."""
    best: tuple[int, list[str]] = (-1, [])
    for above, line in enumerate(islice(iter(lambda: file.readline(100_000), ""), HEADER_SEARCH_LINES)):
        if "\0" in line:
            raise UnicodeError
        for delimiter in ",;\t| ":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            found = sum(bool(candidates(_NAMES[name], header)) for name in _NEEDED)
            # Words are split at spaces too, so a title must not pass for a header.
            if found == len(_NEEDED) and (delimiter != " " or not re.search(r"[,;:\t|]", line)):
                return above, delimiter, header
            if delimiter != " " and (found, len(header)) > (best[0], len(best[1])):
                best = found, header
    if not any(best[1]):
        raise UserError(f"{path} is empty. It needs the columns image, x_px and y_px.")
    raise _lacking(path, best[1])


def _columns(path: Path, header: Sequence[str]) -> dict[str, int]:
    places = column_places(path, _NAMES, header)
    if not places.keys() >= set(_NEEDED):
        raise _lacking(path, header)
    return places


def _lacking(path: Path, header: Sequence[str]) -> UserError:
    lacking = " or ".join(name for name in _NEEDED if not candidates(_NAMES[name], header))
    return UserError(
        f"{path} has no column {lacking} among {', '.join(header)[:200]!r}. "
        "Give it a header row with image, x_px and y_px, and viewer if that is known."
    )


def _trimmed(column: "pd.Series") -> "pd.Series":
    distinct = {each: trimmed(each) for each in column.unique()}
    return column.map(distinct).astype("category")


def _coordinates(path: Path, cells: pd.DataFrame) -> np.ndarray:
    """Row × (x, y). The other numbers in these two columns tell what 1,234 or 1.234 means."""
    codes, distinct = pd.factorize(cells[list(COORDINATES)].to_numpy().ravel())
    written = pd.Series(distinct, dtype="string")
    text = written.str.normalize("NFKC").str.replace(r"[\s'’]|px$", "", regex=True).str.replace("−", "-")

    def refuse(wrong: "pd.Series", problem: str) -> None:
        if wrong.any():
            row, col = divmod(int(np.argmax(codes == wrong.argmax())), 2)
            value = written[int(wrong.argmax())][:40]
            raise UserError(f"{path}, line {cells.index[row]}: {COORDINATES[col]} is {value!r}, {problem}")

    unclear = text.str.fullmatch(_THOUSANDS_OR_DECIMALS)
    marks = [mark for mark in ".," if text[~unclear].str.contains(rf"\d[{mark}]\d+$").any()]
    if len(marks) != 1:
        refuse(unclear, "which may be decimals or thousands. Save the numbers without a mark for thousands.")
    else:
        text = text.str.replace(
            rf"^(-?\d{{1,3}})[{'.,'.replace(marks[0], '')}](\d{{3}})\b", r"\1\2", regex=True
        )
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    refuse(numbers.isna() & ~text.str.lower().isin(NO_VALUE), "which is not a number of pixels. Correct it.")
    return np.asarray(numbers.to_numpy()[codes].reshape(-1, 2))
