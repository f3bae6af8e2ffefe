"""The names of files, sets and classes."""

import re
import unicodedata

from attention_mnist.core.errors import UserError

MAX_NAME_LENGTH = 60
_SYSTEM_FILES = ("__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini", "icon\r")


def is_visible(name: str) -> bool:
    """Not a hidden file or folder, nor one that an operating system leaves about."""
    return not name.startswith(".") and name.lower() not in _SYSTEM_FILES


def normalised(name: str) -> str:
    """One spelling of accented letters: macOS stores file names decomposed, keyboards type them composed."""
    return unicodedata.normalize("NFC", name).strip()


def is_plain_text(name: str) -> bool:
    """No control characters, line breaks or undecodable bytes."""
    return not any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in name)


def class_name(text: str) -> str:
    name = normalised(text)
    if "|" in name or not is_plain_text(name) or not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise UserError(
            f"{text!r} cannot name a class. Rename it with 1 to {MAX_NAME_LENGTH} characters, "
            "without control characters or |, which separates classes in exports."
        )
    return name


def set_name(text: str) -> str:
    """It also names the set's file, on any system."""
    name = normalised(text)
    if (
        re.search(r'^\.|[/\\:*?"<>|]', name)
        or not is_plain_text(name)
        or not 1 <= len(name) <= MAX_NAME_LENGTH
    ):
        raise UserError(
            f"{text!r} cannot name a set. Give --name with 1 to {MAX_NAME_LENGTH} characters, "
            'no dot at the start and none of / \\ : * ? " < > |.'
        )
    return name


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10, and b after A."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def some_of(names: list[str], shown: int = 5, separator: str = ", ") -> str:
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return separator.join(names[:shown]) + rest
