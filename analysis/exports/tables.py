"""Tables as CSV and Parquet files, including CSV that a spreadsheet or R has saved again."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from attention_mnist.analysis.columns import Column, answer_columns
from attention_mnist.core.errors import UserError

HEADER_SEARCH_LINES = 30
_IN_LARGE_BATCHES = pyarrow.csv.WriteOptions(batch_size=32_768)  # a quarter quicker than its default
_LONGEST_HEADER = 100_000  # characters
# A spreadsheet runs such a cell as a formula unless an apostrophe comes first, and R reads the text NA as no
# value. Text that starts with an apostrophe gets another, so that reading can always take one off.
_NEEDS_APOSTROPHE = re.compile(r"(?!-[0-9.]+\Z)(\s*[=+\-@'＝＋－＠]|[\t\r\n]|NA\Z)")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As Parquet or CSV, by the file's suffix."""
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(
            pa.Table.from_pandas(table, preserve_index=False), path, compression="zstd"
        )
        return
    cells = pd.DataFrame({name: _for_spreadsheet(table[name]) for name in table}, copy=False)
    pyarrow.csv.write_csv(pa.Table.from_pandas(cells, preserve_index=False), path, _IN_LARGE_BATCHES)


def read_table(path: Path, columns: Sequence[Column]) -> pd.DataFrame:
    """The columns that are not derived. Their order, and the order of rows, is free."""
    if not path.is_file():
        raise UserError(
            f"{path} is missing from the export. Keep an export's files together, under their names."
        )
    try:
        if path.suffix == ".csv":
            return _read_csv(path, columns)
        wanted = _wanted(path, pyarrow.parquet.read_schema(path).names, columns)
        table: pd.DataFrame = pyarrow.parquet.read_table(
            path, columns=[each.name for each in wanted]
        ).to_pandas()
    except (pa.ArrowException, OSError, ValueError, csv.Error) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise UserError(f"{path} is not UTF-8 text. Save it again as “CSV UTF-8”.") from error
        raise UserError(f"{path} is cut short or damaged: {' '.join(str(error).split())[:200]}") from error
    return table


def _for_spreadsheet(column: "pd.Series") -> "pd.Series":
    if pd.api.types.is_bool_dtype(column):
        return column.astype(
            "Int8" if column.hasnans else "int8"
        )  # TRUE and FALSE would be saved again in the spreadsheet's language
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("category")
    names = [f"'{name}" if _NEEDS_APOSTROPHE.match(name) else name for name in text.cat.categories]
    return text.cat.rename_categories(names) if names else pd.Series(float("nan"), index=column.index)


def _wanted(path: Path, names: Sequence[str], columns: Sequence[Column]) -> list[Column]:
    for column in (*columns, *answer_columns(names)):
        if column.role == "essential" and column.name not in names:
            raise UserError(f"{path} has no column {column.name!r}. Export again, or restore the column.")
        if names.count(column.name) > 1:
            raise UserError(f"{path} has two columns called {column.name!r}.")
    return [
        each for each in (*columns, *answer_columns(names)) if each.name in names and each.role != "derived"
    ]


def _read_csv(path: Path, columns: Sequence[Column]) -> pd.DataFrame:
    above, delimiter, names = _find_header(path, columns)
    wanted = _wanted(path, names, columns)
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(
            skip_rows=above + 1, column_names=names, use_threads=False, encoding="utf-8-sig"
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
    cells = {}
    for column in wanted:
        trimmed = pc.utf8_trim_whitespace(table[column.name])
        table = table.drop_columns(column.name)  # frees the text as it is converted
        cells[column.name] = _convert(path, column, pc.if_else(pc.equal(trimmed, ""), None, trimmed), above)
    frame = pd.DataFrame(cells, copy=False)
    filled = frame.notna().any(axis=1)
    for column in wanted:
        if column.type in ("key", "flag") and (lacking := filled & frame[column.name].isna()).any():
            raise UserError(f"{path}, row {lacking.to_numpy().argmax() + above + 2}: {column.name} is empty.")
    return frame if filled.all() else frame[filled]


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
    if (wrong := ~readable.to_numpy() & text.is_valid().to_numpy()).any():
        index = int(wrong.argmax())
        raise UserError(
            f"{path}, row {index + above + 2}: {column.name} is {text[index].as_py()[:40]!r}, which is not a "
            f"{'plain' if column.type == 'number' else 'whole'} number. Correct it, or export again."
        )
    return values
