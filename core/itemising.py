"""Numbers by state or by reason, in the same order and words wherever they are shown."""

from collections.abc import Mapping

_WORDS = {
    "unanswered": "without an answer",
    "wrong_last_choice": "with a wrong last choice",
    "session_excluded": "in excluded sessions",
    "session_provisional": "in provisional sessions",
}


def largest_first(numbers: Mapping[str, int]) -> dict[str, int]:
    """Only those above zero."""
    ordered = sorted(numbers.items(), key=lambda pair: (-pair[1], pair[0]))
    return {name: number for name, number in ordered if number > 0}


def in_words(name: str) -> str:
    """A state or a reason, as it reads after a number."""
    return _WORDS.get(name, name.replace("_", " "))


def itemised(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {in_words(name)}" for name, number in numbers.items() if number)
