"""Our wording of the pages, and a study's own."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from attention_mnist.core.errors import suggestion

DEFAULTS = Path(__file__).parents[1] / "defaults"
VARIANT = "_if_"  # `key_if_case` stands in for `key` where the case applies


@cache
def default_texts() -> dict[str, str]:
    files = sorted(DEFAULTS.glob("texts*.toml"))
    return tomllib.loads("\n".join(path.read_text(encoding="utf-8") for path in files))


def worded(own: Mapping[str, str], cases: Sequence[str]) -> dict[str, str]:
    """A study's own wording of a text comes before our variants of it, so a translation stays whole."""
    texts = {**default_texts(), **own}

    def wording(key: str) -> str:
        fitting = [name for name in (*(key + VARIANT + case for case in cases), key) if name in texts]
        return texts[next((name for name in fitting if name in own), fitting[0])]

    return {key: wording(key) for key in texts if VARIANT not in key}


def filled(text: str, values: Mapping[str, Any]) -> str:
    """For readers other than the page, which fills in the braces itself."""

    def shown(value: Any) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    return re.sub(r"\{(\w+)\}", lambda gap: shown(values.get(gap[1], gap[0])), text)


def duration(seconds: float, texts: Mapping[str, str]) -> str:
    unit, count = ("minutes", seconds / 60) if seconds >= 120 and seconds % 60 == 0 else ("seconds", seconds)
    return filled(texts[unit], {"count": count})


def _exist(text: dict[str, str]) -> dict[str, str]:
    for key in text.keys() - default_texts().keys():
        raise ValueError(f"there is no text called {key!r}. {suggestion(key, default_texts())}")
    return text


OwnTexts = Annotated[dict[str, str], AfterValidator(_exist)]
