"""Numbers, times and stored names as the dashboard writes them."""

from datetime import UTC, datetime

from attention_mnist.core.wording import counted as counted
from attention_mnist.core.wording import in_words as in_words


def words(name: str) -> str:
    return name.replace("_", " ")


def condition(name: str) -> str:
    return name.replace("=", ": ").replace("|", ", ")


def number(value: float) -> str:
    return f"{value:,.0f}"


def percent(part: float, whole: float) -> str:
    """Never 100% while something is missing."""
    return f"{min(round(100 * part / whole), 99 + (part >= whole))}%" if whole else "–"


def answer(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


def duration(seconds: float) -> str:
    for unit, size_s, up_to in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if (amount := max(seconds, 0) / size_s) < up_to:
            return f"{amount:.1f} h" if unit == "h" and amount < 10 else f"{amount:.0f} {unit}"
    return f"{seconds / 86400:,.0f} days"


def moment(at_s: float) -> datetime:
    return datetime.fromtimestamp(at_s, UTC)
