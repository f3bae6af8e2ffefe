"""Finds the picture that a name in a table means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture_files import SUFFIXES

_EXTENSIONS = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})+$")


def _as_written(name: str) -> str:
    return name


def _without_extension(name: str) -> str:
    return _EXTENSIONS.sub("", name.casefold())


def _as_a_spreadsheet_saves_it(name: str) -> str:
    """0012 becomes 12, or 12.0."""
    return re.sub(r"(?<![^/])0*(\d+)([.,]0+)?$", r"\1", _without_extension(name))


_SPELLINGS: tuple[Callable[[str], str], ...] = (
    _as_written,
    str.casefold,
    _without_extension,
    _as_a_spreadsheet_saves_it,
)


def match_names(names: Iterable[str], known: Iterable[str], source: str) -> dict[str, str]:
    """The known picture for each name that has one. The strictest spelling that fits decides.

    Either may have folders in front that the other lacks.
    """
    by_file: dict[tuple[int, str], list[tuple[list[str], str]]] = defaultdict(list)
    for name in known:
        for spelling, path in enumerate(_paths(name)):
            by_file[spelling, path[-1]].append((path, name))
    found, longest = {}, dict[str, str]()
    for name in sorted(names, key=lambda name: (-len(_paths(name)[0]), name)):
        for spelling, path in enumerate(_paths(name)):
            fits = [each for each in by_file.get((spelling, path[-1]), ()) if _ends_alike(each[0], path)]
            shared = max((min(len(each), len(path)) for each, _ in fits), default=0)
            fits = [each for each in fits if each[0] == path] or [e for e in fits if len(e[0]) >= shared]
            if len(fits) > 1:
                raise UserError(
                    f"{source}: {name!r} could be {fits[0][1]} or {fits[1][1]}. "
                    "Give its folder and extension, or remove one of these pictures."
                )
            if fits:
                found[name] = picture = fits[0][1]
                _refuse_namesakes(source, name, longest.setdefault(picture, name), picture)
                break
    return found


def _refuse_namesakes(source: str, name: str, other: str, picture: str) -> None:
    if name != other and not _ends_alike(_paths(name)[-1], _paths(other)[-1]):
        raise UserError(
            f"{source}: {other!r} and {name!r} are in different folders, but only {picture} fits them. "
            "Keep the pictures in those folders, or use one name if they are the same."
        )


def _paths(name: str) -> list[list[str]]:
    path = unicodedata.normalize("NFC", name).replace("\\", "/")
    return [
        [part for part in spell(path).split("/") if part not in ("", ".")] or [""] for spell in _SPELLINGS
    ]


def _ends_alike(first: list[str], second: list[str]) -> bool:
    return all(a == b for a, b in zip(reversed(first), reversed(second), strict=False))
