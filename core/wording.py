"""Words that commands and pages share."""

import math
from collections.abc import Mapping, Sequence

_WORDS = {
    "unanswered": "without an answer",
    "wrong_last_choice": "with a wrong last choice",
    "too_few_clicks": "with too few clicks",
    "session_excluded": "in excluded sessions",
    "session_provisional": "in provisional sessions",
}


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def people(count: int) -> str:
    return counted(count, "person", "people")


def on_lines(numbers: Sequence[int], most: int = 10) -> str:
    more = f" and {len(numbers) - most:,} more" if numbers[most:] else ""
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:most]))}{more}"


def try_again_in(wait_s: float) -> str:
    return f"Try again in {counted(math.ceil(wait_s / 60), 'minute')}."


def decimal_amount(cents: int) -> str:
    """Whole currency units with two decimals, as marketplaces and spreadsheets take them."""
    return f"{cents // 100}.{cents % 100:02d}"


def format_money(cents: float, currency: str) -> str:
    symbol = {"USD": "$", "GBP": "£", "EUR": "€"}.get(currency)
    sign, amount = "-" * (cents < 0), f"{abs(cents) / 100:,.2f}"
    return f"{sign}{symbol}{amount}" if symbol else f"{sign}{amount} {currency}"


def largest_first(numbers: Mapping[str, int]) -> dict[str, int]:
    """Only those above zero."""
    ordered = sorted(numbers.items(), key=lambda pair: (-pair[1], pair[0]))
    return {name: number for name, number in ordered if number > 0}


def in_words(name: str) -> str:
    """A state or a reason, as it reads after a number."""
    return _WORDS.get(name, name.replace("_", " "))


def itemised(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {in_words(name)}" for name, number in numbers.items() if number)
