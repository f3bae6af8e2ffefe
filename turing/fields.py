"""Values in annotation files, read the same way in every format."""

import codecs
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import is_plain_text, normalised
from attention_mnist.turing.scenes import Box

Stated = list[tuple[str, object]]  # an object's attributes, as names and values

EXPORT_AS_COCO = "Export the labels again as COCO, into a folder of their own."

_LARGEST_FILE_BYTES = 10**9
_YES = {"1", "true", "yes"}
_NO = {"", "0", "false", "no", "none", "unspecified", "__undefined__"}
_BOOKKEEPING = {"track_id", "keyframe"}  # what CVAT adds to the objects of a video


class FieldError(Exception):
    """Names the field, its fault and the remedy. The reader adds the file."""

    def __init__(self, field: str, problem: str, remedy: str = "Correct it, or remove the file.") -> None:
        super().__init__(f"{field} {problem}. {remedy}")


def read_bounded(path: Path, *, keep_mark: bool = False) -> bytes:
    if path.stat().st_size > _LARGEST_FILE_BYTES:
        raise UserError(f"{path} is larger than 1 GB. Split its scenes over several files.")
    return path.read_bytes().removeprefix(b"" if keep_mark else codecs.BOM_UTF8)


def can_be_a_path(text: str) -> bool:
    """A file system would not even look for any other."""
    whole = text.encode()
    return b"\0" not in whole and len(whole) < 2048 and all(len(name) < 256 for name in whole.split(b"/"))


@lru_cache(maxsize=4096)
def term(text: str) -> str:
    """One spelling for `Left of`, `left-of` and `left_of`. A lone letter, as in `class=A`, keeps its case."""
    parts = [re.sub(r"[\s_-]+", "_", part.strip()) for part in normalised(text).split("=")]
    return "=".join(part if len(part) == 1 else part.casefold() for part in parts)


def name_in(field: str, value: object) -> str:
    if type(value) is int:  # classes that are numbers
        return str(value)
    if not isinstance(value, str) or not value.strip():
        raise FieldError(field, "is missing or empty")
    if not _is_readable(name := term(value)):
        raise FieldError(field, f"is {value[:40]!r}, which has a control character or a garbled letter")
    return name


@lru_cache(maxsize=4096)
def _is_readable(name: str) -> bool:
    return is_plain_text(name) and "\N{REPLACEMENT CHARACTER}" not in name


def number_in(field: str, value: object) -> float:
    if value is None:
        raise FieldError(field, "is missing")
    if not math.isfinite(number := _as_number(value)):
        raise FieldError(field, f"is {str(value)[:40]!r}, not a number such as 12 or 12.5")
    return number


def _as_number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def size_in(field: str, value: object) -> float:
    """0 where the tool did not know the image's size."""
    if value is None or not str(value).strip():
        return 0
    return max(number_in(field, value), 0)


def box_in(field: str, box: Box, stated: Stated) -> Box:
    """CVAT gives a turned box as it was before turning, and the degrees about its centre as `rotation`."""
    width, height = box.right - box.left, box.bottom - box.top
    if width < 0 or height < 0:
        raise FieldError(field, "has a negative width or height")
    degrees = next((_as_number(value) for name, value in stated if _is_angle(name, value)), 0)
    if degrees % 180 == 0:
        return box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    x, y = box.left + width / 2, box.top + height / 2
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return Box(*(round(edge, 6) for edge in (x - across, y - down, x + across, y + down)))


def _is_angle(name: str, value: object) -> bool:
    return name == "rotation" and math.isfinite(_as_number(value))


def box_around(field: str, coordinates: Sequence[object]) -> Box:
    """Of points that are given as x, y, x, y and so on."""
    if not coordinates or len(coordinates) % 2:
        raise FieldError(field, "must hold points, each with an x and a y")
    numbers = [number_in(field, value) for value in coordinates]
    return Box(min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2]))


def attributes_in(stated: Stated) -> frozenset[str]:
    """`parked: yes` gives `parked`, `colour: red` gives `colour=red`, and `parked: no` gives nothing."""
    values = (
        (name, each) for name, given in stated for each in (given if isinstance(given, list) else [given])
    )
    return frozenset(filter(None, (_attribute(name, str(value)) for name, value in values)))


@lru_cache(maxsize=4096)
def _attribute(name: str, value: str) -> str | None:
    spelled = re.sub(r"^(\d+)\.0$", r"\1", value.strip())  # a number reads the same from XML and JSON
    if name in _BOOKKEEPING or spelled.casefold() in _NO or _is_angle(name, value):
        return None
    return name if spelled.casefold() in _YES else term(f"{name}={spelled}")


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message
