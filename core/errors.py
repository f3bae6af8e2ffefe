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


def require_torch(purpose: str) -> None:
    if find_spec("torch") is None or find_spec("torchvision") is None:
        raise UserError(
            f"{purpose} needs torch and torchvision. "
            "Install them from the project's folder: pip install '.[torch]'"
        )
