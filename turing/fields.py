"""Values in annotation files, read the same way in every format."""

import codecs
import math
import re
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from attention_mnist.core.errors import UserError
from attention_mnist.turing.scenes import Box

_LARGEST_FILE_BYTES = 10**9
_YES = {"1", "true", "yes"}
_NO = {"", "0", "false", "no", "none", "unspecified"}
_BOOKKEEPING = {"track_id", "keyframe", "rotation"}  # what CVAT adds to every object


class FieldError(Exception):
    """Names the field and its fault. The reader adds the file."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field} {problem}")


def read_bounded(path: Path) -> bytes:
    if path.stat().st_size > _LARGEST_FILE_BYTES:
        raise UserError(f"{path} is larger than 1 GB. Split its scenes over several files.")
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)


@lru_cache(maxsize=4096)
def term(text: str) -> str:
    """One spelling for `Left of`, `left-of` and `left_of`. A lone letter, as in `class=A`, keeps its case."""
    parts = [re.sub(r"[\s_-]+", "_", part.strip()) for part in text.split("=")]
    return "=".join(part if len(part) == 1 else part.casefold() for part in parts)


def name_in(field: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise FieldError(field, "is missing or empty")
    return term(value)


def number_in(field: str, value: object) -> float:
    if value is None:
        raise FieldError(field, "is missing")
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise FieldError(field, f"is {str(value)[:40]!r}, not a number such as 12 or 12.5")
    return number


def size_in(field: str, value: object) -> float:
    if (size := number_in(field, value)) <= 0:
        raise FieldError(field, f"is {size:g}, but must be the image's size in pixels")
    return size


def box_in(field: str, box: Box, *, width_px: float, height_px: float) -> Box:
    """The part of the box that lies on the image."""
    if box.right < box.left or box.bottom < box.top:
        raise FieldError(field, "has a negative width or height")
    if box.left > width_px or box.top > height_px or box.right < 0 or box.bottom < 0:
        raise FieldError(field, f"lies outside the {width_px:g}×{height_px:g} image")
    return Box(max(box.left, 0), max(box.top, 0), min(box.right, width_px), min(box.bottom, height_px))


def attributes_in(stated: list[tuple[str, object]]) -> frozenset[str]:
    """`parked: yes` gives `parked`, `colour: red` gives `colour=red`, and `parked: no` gives nothing."""
    found = set()
    for name, value in stated:
        spelled = str(value).strip()
        if name in _BOOKKEEPING or spelled.casefold() in _NO:
            continue
        found.add(name if spelled.casefold() in _YES else term(f"{name}={spelled}"))
    return frozenset(found)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message
