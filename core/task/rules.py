"""The rules of a trial, and the score of one choice."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

MOST_TIMED_CLICKS = 1000  # people make about 2 a second
MOST_CHARACTERS = 5000  # of a description
_SPARE_S = 5  # for a picture to arrive and the last clicks to be sent

Shape = Literal["square", "round"]


class RuleError(ValueError):
    """A step that the rules do not allow."""


def _about(description: str, **limits: float) -> dict[str, Any]:
    # study.toml is checked, commented and documented from this metadata.
    return {"description": description, **limits}


@dataclass(frozen=True)
class Rules:
    """How a trial is played. The defaults are the AttentionMNIST protocol."""

    episodes: int = field(
        default=12,
        metadata=_about("Clicks per image.", ge=1, le=100),
    )
    patch_cells: int = field(
        default=5,
        metadata=_about("A glimpse's width on a grid; an odd number.", ge=1, le=51),
    )
    time_limit_s: float = field(default=360, metadata=_about("Seconds allowed for one image.", ge=1, le=7200))
    background_strength: float = field(
        default=0.25, metadata=_about("Brightness of the class-mean background, from 0 to 1.", ge=0, le=1)
    )
    scoring: Literal["share", "cost"] = field(
        default="share",
        metadata=_about(
            'A choice with the true class earns its "share" of 1 among the classes chosen, '
            'or 1 less a "cost" for each further class, down to 0.'
        ),
    )
    extra_class_cost: float = field(
        default=0.2, metadata=_about("The cost of each further class.", gt=0, le=1)
    )
    feedback: Literal["total", "answer", "none"] = field(
        default="total",
        metadata=_about(
            'After an image: its "total" score, the "answer", or "none". Practice and pilots show the answer.'
        ),
    )
    first_glimpse: Literal["free", "fixed"] = field(
        default="free",
        metadata=_about('"free", or "fixed" at first_row and first_col.'),
    )
    first_row: int = field(default=12, metadata=_about("Row of that glimpse, from 0.", ge=0))
    first_col: int = field(default=14, metadata=_about("Its column, from 0.", ge=0))
    aperture: Shape = field(default="square", metadata=_about('A glimpse is "square" or "round".'))
    radius_px: int = field(
        default=30,
        metadata=_about("A glimpse's radius on a full-size picture.", ge=1, le=200),
    )
    glimpses: Literal["stay", "vanish"] = field(
        default="stay", metadata=_about('Glimpses "stay", or "vanish" so that only the last one shows.')
    )
    background: Literal["class_mean", "blur", "none"] = field(
        default="class_mean",
        metadata=_about(
            'Outside the glimpses: the "class_mean" of the last choice, a "blur" of the image, or "none".'
        ),
    )
    blur_sigma_px: float = field(
        default=30, metadata=_about("The blur's standard deviation, in canvas pixels.", ge=1, le=500)
    )
    ending: Literal["all_episodes", "when_sure"] = field(
        default="all_episodes",
        metadata=_about('A trial lasts for "all_episodes", or may be ended "when_sure".'),
    )
    limit: Literal["clicks", "time"] = field(
        default="clicks",
        metadata=_about('Looking ends after `episodes` "clicks", or the "time" in viewing_s.'),
    )
    viewing_s: float = field(
        default=10, metadata=_about('Seconds of looking, where the limit is "time".', ge=0.5, le=3600)
    )
    response: Literal["classes", "description", "none"] = field(
        default="classes",
        metadata=_about(
            '"classes" after each click, one typed "description", or "none". Only classes earn a bonus.'
        ),
    )
    least_characters: int = field(
        default=20, metadata=_about("The shortest description accepted.", ge=1, le=1000)
    )
    least_clicks: int = field(
        default=2,
        metadata=_about("Clicks that make a trial without classes usable.", ge=0, le=100),
    )
    confidence_levels: int = field(
        default=0,
        metadata=_about("Steps of a rating after each trial; 0 for none.", ge=0, le=11),
    )

    def __post_init__(self) -> None:
        if self.patch_cells % 2 == 0:
            raise RuleError("patch_cells must be an odd number, so that a patch has a centre cell")
        if self.confidence_levels == 1:
            raise RuleError("confidence_levels must be 0, for no rating, or at least 2")
        if self.confidence_levels and self.response == "none":
            raise RuleError(
                'confidence_levels must be 0 where response is "none", since nothing can be rated'
            )
        if self.limit == "time" and self.viewing_s + _SPARE_S > self.time_limit_s:
            raise RuleError(f"time_limit_s must be at least {_SPARE_S} more than viewing_s")
        if not self.has_right_answer and self.least_clicks > self.most_clicks:
            raise RuleError("least_clicks must be at most episodes, or no trial could be usable")

    @property
    def has_right_answer(self) -> bool:
        return self.response == "classes"

    @property
    def most_clicks(self) -> int:
        return self.episodes if self.limit == "clicks" or self.has_right_answer else MOST_TIMED_CLICKS

    @property
    def largest_score(self) -> int:
        return self.episodes if self.has_right_answer else 0

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @staticmethod
    @lru_cache(maxsize=256)
    def from_json(text: str) -> "Rules":
        return Rules(**json.loads(text))


def episode_score(rules: Rules, choice: Collection[str], label: str) -> float:
    if label not in choice:
        return 0.0
    if rules.scoring == "share":
        return 1 / len(choice)
    return max(0.0, 1 - rules.extra_class_cost * (len(choice) - 1))
