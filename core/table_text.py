"""What all tables need that people save from a spreadsheet or another program."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from attention_mnist.core.errors import UserError

HEADER_SEARCH_LINES = 100
SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
NO_VALUE = ("", ".", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Says in plain words why the block could not read the file."""
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        raise UserError(f"{path} is a spreadsheet. Save its table as “CSV UTF-8”, and give that file.")
    try:
        yield
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it again as “CSV UTF-8”.") from error
    except (csv.Error, ValueError, OSError) as error:
        if getattr(error, "errno", None):  # pyarrow gives none for what is wrong within a file
            raise
        raise UserError(f"{path} is cut short or damaged: {' '.join(str(error).split())[:200]}") from error


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:60].casefold())


def candidates(patterns: Sequence[str], header: Sequence[str]) -> list[int]:
    """The columns whose squeezed name fits the first of the patterns that any fits."""
    names = list(map(squeezed, header))
    found = ([place for place, name in enumerate(names) if re.fullmatch(each, name)] for each in patterns)
    return next(filter(None, found), [])


def column_places(path: Path, names: Mapping[str, Sequence[str]], header: Sequence[str]) -> dict[str, int]:
    """Of those columns that the header has. `names` holds each one's patterns."""
    places = {}
    for name, patterns in names.items():
        found = candidates(patterns, header)
        if len(found) > 1:
            raise UserError(
                f"{path}: both {header[found[0]]!r} and {header[found[1]]!r} could be the column {name}. "
                f"Call the right one {name}, and no other."
            )
        if found:
            places[name] = found[0]
    return places


def fitted(path: Path, line: int, row: list[str], width: int, remedy: str) -> list[str]:
    if any(cell.strip() for cell in row[width:]):
        raise UserError(f"{path}, line {line}: {len(row)} values under {width} column names. {remedy}")
    return row + [""] * (width - len(row))


def trimmed(cell: str) -> str:
    """Our own files put an apostrophe before text that a spreadsheet would run."""
    return cell.strip().removeprefix("'")
