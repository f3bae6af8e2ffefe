"""Tables as CSV and Parquet files, including CSV that a spreadsheet or R has saved again."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from attention_mnist.analysis.columns import Column, answer_columns
from attention_mnist.analysis.slices import Stack, as_arrow, narrowed, widened
from attention_mnist.core.errors import UserError

HEADER_SEARCH_LINES = 30
READ_BYTES = 2**23  # of a CSV file at once
READ_ROWS = 100_000  # of a Parquet file
_LONGEST_HEADER = 100_000  # characters
# A spreadsheet runs such a cell as a formula unless an apostrophe comes first, and R reads the text NA as no
# value. Text that starts with an apostrophe gets another, so that reading can always take one off.
_NEEDS_APOSTROPHE = re.compile(r"(?!-[0-9.]+\Z)(\s*[=+\-@'＝＋－＠]|[\t\r\n]|NA\Z)")


class TableWriter(ExitStack):
    """Writes Parquet or CSV, by the file's suffix, while the caller prepares more rows. Use it in `with`."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Counter[Path] = Counter()
        self._files: dict[Path, Any] = {}
        self._writing: dict[Path, Future[None]] = {}
        self._alone: dict[Path, pa.Table] = {}  # a Parquet file's first rows, whose types more may widen
        self._opened = self.enter_context(ExitStack())
        self.callback(self._finish_writing)
        self._thread = self.enter_context(ThreadPoolExecutor(1))

    def append(self, table: pd.DataFrame, *paths: Path) -> None:
        rows = as_arrow(table)
        for path in paths:
            if path in self._writing:
                self._writing[path].result()
            write = self._to_parquet if path.suffix == ".parquet" else self._to_csv
            self._writing[path] = self._thread.submit(write, rows, path)
            self.rows[path] += len(table)

    def _to_csv(self, rows: pa.Table, path: Path) -> None:
        if is_first := path not in self._files:
            self._files[path] = self._opened.enter_context(pa.OSFile(str(path), "wb"))
        cells = [_for_spreadsheet(each.combine_chunks()) for each in rows.columns]
        options = pyarrow.csv.WriteOptions(include_header=is_first, batch_size=8_192)
        pyarrow.csv.write_csv(pa.table(cells, rows.column_names), self._files[path], options)

    def _to_parquet(self, rows: pa.Table, path: Path) -> None:
        if path in self._alone:
            first = widened(self._alone.pop(path))
            # In a row group this small, Arrow would never give up looking for repeats among measurements.
            repeating = [each.name for each in first.schema if not pa.types.is_floating(each.type)]
            file = pyarrow.parquet.ParquetWriter(
                path, first.schema, compression="zstd", use_dictionary=repeating
            )
            self._files[path] = self._opened.enter_context(file)
            file.write_table(first)
        if path in self._files:
            self._files[path].write_table(widened(rows))
        else:
            self._alone[path] = rows

    def _finish_writing(self) -> None:
        for each in self._writing.values():
            each.result()
        for path, rows in self._alone.items():
            pyarrow.parquet.write_table(rows, path, compression="zstd")


def write_table(table: pd.DataFrame, path: Path) -> None:
    with TableWriter() as writer:
        writer.append(table, path)


def read_table(path: Path, columns: Sequence[Column]) -> pd.DataFrame:
    """The columns that are not derived. Their order, and the order of rows, is free."""
    if not path.is_file():
        raise UserError(
            f"{path} is missing from the export. Keep an export's files together, under their names."
        )
    stack = Stack()
    try:
        for table in _read_csv(path, columns) if path.suffix == ".csv" else _read_parquet(path, columns):
            stack.add(narrowed(table, table.columns))
        if not stack:
            raise ValueError("none of its rows can be read")
        return stack.table()
    except (pa.ArrowException, OSError, ValueError, csv.Error) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise UserError(f"{path} is not UTF-8 text. Save it again as “CSV UTF-8”.") from error
        raise UserError(f"{path} is cut short or damaged: {' '.join(str(error).split())[:200]}") from error


def _for_spreadsheet(column: pa.Array) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return column.cast(pa.int8())  # TRUE and FALSE would be saved again in the spreadsheet's language
    if pa.types.is_primitive(column.type) or pa.types.is_null(column.type):
        return column
    text = column.dictionary_encode()
    names = [f"'{name}" if _NEEDS_APOSTROPHE.match(name) else name for name in text.dictionary.to_pylist()]
    return pa.DictionaryArray.from_arrays(text.indices, pa.array(names, pa.string()))


def _wanted(path: Path, names: Sequence[str], columns: Sequence[Column]) -> list[Column]:
    for column in (*columns, *answer_columns(names)):
        if column.role == "essential" and column.name not in names:
            raise UserError(f"{path} has no column {column.name!r}. Export again, or restore the column.")
        if names.count(column.name) > 1:
            raise UserError(f"{path} has two columns called {column.name!r}.")
    return [
        each for each in (*columns, *answer_columns(names)) if each.name in names and each.role != "derived"
    ]


def _read_parquet(path: Path, columns: Sequence[Column]) -> Iterator[pd.DataFrame]:
    with pyarrow.parquet.ParquetFile(path) as file:
        names = [each.name for each in _wanted(path, file.schema_arrow.names, columns)]
        if not file.metadata.num_rows:
            yield _as_frame(file.read(names))
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(READ_ROWS, [group], names, use_threads=False):
                yield _as_frame(batch)


def _as_frame(rows: Any) -> pd.DataFrame:
    try:
        frame: pd.DataFrame = rows.to_pandas(use_threads=False)
    except (LookupError, TypeError) as error:  # pyarrow trusts the notes that pandas left in the file
        raise ValueError("its description of the columns is garbled") from error
    return frame


def _read_csv(path: Path, columns: Sequence[Column]) -> Iterator[pd.DataFrame]:
    above, delimiter, names = _find_header(path, columns)
    wanted = _wanted(path, names, columns)
    batches = pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(
            skip_rows=above + 1, column_names=names, use_threads=False, block_size=READ_BYTES
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(f"{delimiter} \t") else "skip",
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=[column.name for column in wanted],
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["NA"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    with batches:
        yield _converted(path, batches.schema.empty_table(), wanted, above)  # there may be no batch
        for batch in batches:
            yield _converted(path, batch, wanted, above)
            above += batch.num_rows


def _converted(path: Path, table: Any, wanted: Sequence[Column], above: int) -> pd.DataFrame:
    cells = {}
    for column in wanted:
        trimmed = pc.utf8_trim_whitespace(table[column.name])
        cells[column.name] = _convert(path, column, pc.if_else(pc.equal(trimmed, ""), None, trimmed), above)
    frame = pd.DataFrame(cells, copy=False)
    filled = frame.notna().any(axis=1)
    for column in wanted:
        if column.type in ("key", "flag") and (lacking := filled & frame[column.name].isna()).any():
            raise UserError(f"{path}, row {lacking.to_numpy().argmax() + above + 2}: {column.name} is empty.")
    keys = {column.name: "int64" for column in wanted if column.type == "key"}
    return (frame if filled.all() else frame[filled]).astype(keys)


def _find_header(path: Path, columns: Sequence[Column]) -> tuple[int, str, list[str]]:
    """The lines above the header, its separator and its names."""
    known = {column.name for column in columns}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for above, line in enumerate(
            islice(iter(lambda: file.readline(_LONGEST_HEADER), ""), HEADER_SEARCH_LINES)
        ):
            for delimiter in ",;\t|":
                names = [
                    "_".join(name.lower().split())
                    for name in next(csv.reader([line], delimiter=delimiter), [])
                ]
                if len(known.intersection(names)) > 1:
                    return above, delimiter, names
    raise UserError(
        f"{path} has no header row with column names such as {columns[0].name} and {columns[1].name}."
    )


def _convert(path: Path, column: Column, text: Any, above: int) -> "pd.Series":
    if column.type == "text":
        values: pd.Series = (
            pc.replace_substring_regex(text, "^'", "", max_replacements=1).dictionary_encode().to_pandas()
        )
        return values
    with_point = pc.replace_substring(text, ",", ".")
    if column.type == "flag" or column.name == "trusted":
        for word, digit in (("true", "1"), ("false", "0")):
            with_point = pc.replace_substring_regex(with_point, f"(?i)^{word}$", digit)
    try:
        values = with_point.cast(pa.float64()).to_pandas()
    except pa.ArrowInvalid:
        values = pd.to_numeric(with_point.to_pandas(), errors="coerce")
    readable = values.abs() < 2**53
    if column.type != "number":
        readable &= values == values.round()
    if (wrong := ~readable.to_numpy() & np.asarray(text.is_valid())).any():
        index = int(wrong.argmax())
        raise UserError(
            f"{path}, row {index + above + 2}: {column.name} is {text[index].as_py()[:40]!r}, which is not a "
            f"{'plain' if column.type == 'number' else 'whole'} number. Correct it, or export again."
        )
    return values
