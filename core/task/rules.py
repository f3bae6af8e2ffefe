"""The rules of a trial, and the score of one choice."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, Literal


class RuleError(ValueError):
    """A step that the rules do not allow."""


def _about(description: str, **limits: float) -> dict[str, Any]:
    # study.toml is checked, commented and documented from this metadata.
    return {"description": description, **limits}


@dataclass(frozen=True)
class Rules:
    """How a trial is played. The defaults are the AttentionMNIST protocol."""

    episodes: int = field(default=12, metadata=_about("Clicks per image, each with a choice.", ge=1, le=100))
    patch_cells: int = field(
        default=5, metadata=_about("Side of the revealed square, in cells. An odd number.", ge=1, le=51)
    )
    time_limit_s: float = field(default=360, metadata=_about("Seconds allowed for one image.", ge=1, le=7200))
    background_strength: float = field(
        default=0.25, metadata=_about("Brightness of the class-mean background, from 0 to 1.", ge=0, le=1)
    )
    scoring: Literal["share", "cost"] = field(
        default="share",
        metadata=_about(
            'What a choice with the true class earns: "share" is 1 divided by the number of classes chosen; '
            '"cost" is 1 less extra_class_cost for each further class, never below 0.'
        ),
    )
    extra_class_cost: float = field(
        default=0.2, metadata=_about('Points lost per extra class under "cost" scoring.', gt=0, le=1)
    )
    feedback: Literal["total", "answer", "none"] = field(
        default="total",
        metadata=_about(
            'Shown after an image: its "total" score, the "answer" with the whole image, or "none". '
            "Practice and pilots always show the answer."
        ),
    )
    first_glimpse: Literal["free", "fixed"] = field(
        default="free",
        metadata=_about('"free", or "fixed" at first_row and first_col as in the published data.'),
    )
    first_row: int = field(default=12, metadata=_about("Row of a fixed first glimpse, from 0.", ge=0))
    first_col: int = field(default=14, metadata=_about("Column of a fixed first glimpse, from 0.", ge=0))

    def __post_init__(self) -> None:
        if self.patch_cells % 2 == 0:
            raise RuleError("patch_cells must be an odd number, so that a patch has a centre cell")

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @staticmethod
    @lru_cache(maxsize=64)
    def from_json(text: str) -> "Rules":
        return Rules(**json.loads(text))


def episode_score(rules: Rules, choice: Collection[str], label: str) -> float:
    if label not in choice:
        return 0.0
    if rules.scoring == "share":
        return 1 / len(choice)
    return max(0.0, 1 - rules.extra_class_cost * (len(choice) - 1))
