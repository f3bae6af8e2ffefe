"""Our wording of the pages, and a study's own."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from attention_mnist.core.errors import suggestion

DEFAULTS = Path(__file__).parents[1] / "defaults"


@cache
def default_texts() -> dict[str, str]:
    files = sorted(DEFAULTS.glob("texts*.toml"))
    return tomllib.loads("\n".join(path.read_text(encoding="utf-8") for path in files))


def _exist(text: dict[str, str]) -> dict[str, str]:
    for key in text.keys() - default_texts().keys():
        raise ValueError(f"there is no text called {key!r}. {suggestion(key, default_texts())}")
    return text


OwnTexts = Annotated[dict[str, str], AfterValidator(_exist)]
