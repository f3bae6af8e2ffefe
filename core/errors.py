"""Errors that are shown to a person as they are, without a traceback."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec


class UserError(Exception):
    """Says what is wrong, where, and what to do next."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or lists them all."""
    choices = list(known)
    if nearest := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}."


def require_extra(extra: str, purpose: str, *packages: str) -> None:
    if any(find_spec(each) is None for each in packages):
        raise UserError(
            f"{purpose} needs {' and '.join(packages)}. "
            f"Install {'them' if packages[1:] else 'it'} from the project's folder: pip install '.[{extra}]'"
        )


def require_torch(purpose: str) -> None:
    require_extra("torch", purpose, "torch", "torchvision")
