"""The [[factor]] tables of study.toml, and the conditions that come of crossing them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations, product
from typing import Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from attention_mnist.core.errors import suggestion
from attention_mnist.core.settings.fields import fields_of, what_is_wrong
from attention_mnist.core.settings.questions import CheckQuestion
from attention_mnist.core.settings.section import Section
from attention_mnist.core.settings.taken_names import require_column_name
from attention_mnist.core.settings.texts import OwnTexts
from attention_mnist.core.task import Rules

MOST_CONDITIONS = 64
_BEFORE_CONSENT = re.compile(r"(consent|fact|refused|declined|preview|notice|pay)(_|$)|language$")

Vary = Literal["within", "between"]
Order = Literal["mixed", "blocked"]


class Level(Section):
    """One value of a factor. Any key besides these is a key of [task]."""

    model_config = ConfigDict(extra="allow")

    sets: list[str] | None = Field(None, min_length=1)
    text: OwnTexts = Field({})
    check: list[CheckQuestion] | None = Field(None, max_length=20)

    @property
    def rules(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def settings(self) -> set[str]:
        """What it sets that no other factor may. Sets can be crossed."""
        return {*self.rules, *(f"text.{key}" for key in self.text), *["check"] * (self.check is not None)}

    @field_validator("sets", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, sets: Any) -> Any:
        return [sets] if isinstance(sets, str) else sets

    @model_validator(mode="after")
    def _sets_what_can_vary(self) -> Self:
        known = [*fields_of(Rules), *fields_of(Level)]
        for key in (key for key in self.rules if key not in known):
            raise ValueError(
                f"a level can set keys of [task], sets, text and check, but not {key!r}. "
                + suggestion(key, known)
            )
        for key in filter(_BEFORE_CONSENT.match, self.text):
            raise ValueError(f"text.{key} is read before anyone has a condition. Set it under [text].")
        return self


class FactorSettings(Section):
    """Something that an experiment varies. Several factors are crossed."""

    name: str = Field(description="Its column in exports, in lower case.")
    vary: Vary = Field(description='"within" gives everyone each level, and "between" one of them.')
    order: Order = Field(
        "mixed", description='Within a session, levels are "mixed", or "blocked" in counterbalanced order.'
    )
    levels: dict[str, Level] = Field(
        description="Each sets keys of [task], `sets`, `text` or `check`. {} is the study as it is."
    )

    @field_validator("name")
    @classmethod
    def _can_name_a_column(cls, name: str) -> str:
        require_column_name(name, "factor")
        return name

    @field_validator("levels")
    @classmethod
    def _has_named_levels(cls, levels: dict[str, Level]) -> dict[str, Level]:
        if len(levels) < 2:
            raise ValueError("a factor needs at least two levels. Add `usual = {}` for the study as it is.")
        for name in (name for name in levels if not re.fullmatch(r"\w[\w.-]{0,39}", name)):
            raise ValueError(f"{name!r} cannot name a level. Use up to 40 letters, digits and _.")
        return levels

    @model_validator(mode="after")
    def _blocks_lie_within(self) -> Self:
        if self.vary == "between" and self.order == "blocked":
            raise ValueError('one level for each person makes no blocks. Drop `order`, or vary it "within".')
        return self


class Crossing(NamedTuple):
    """One level of each factor, laid over the study's own settings."""

    name: str
    rules: Rules
    sets: tuple[str, ...]  # empty for all
    text: dict[str, str]
    check: list[CheckQuestion] | None


class _Task(Section):
    task: Rules


def condition_name(levels: Mapping[str, str]) -> str:
    return "|".join(f"{factor}={level}" for factor, level in levels.items())


def crossings(task: Rules, factors: Sequence[FactorSettings]) -> list[Crossing]:
    """Raises a ValueError that says why, if the factors cannot be crossed."""
    _require_crossable(factors)
    names = [factor.name for factor in factors]
    return [
        _crossing(
            task,
            condition_name(dict(zip(names, chosen, strict=True))),
            [factor.levels[level] for factor, level in zip(factors, chosen, strict=True)],
        )
        for chosen in product(*(factor.levels for factor in factors))
    ]


def require_equal_numbers(factors: Sequence[FactorSettings], trials: int) -> None:
    within = math.prod(len(factor.levels) for factor in factors if factor.vary == "within")
    if trials % within:
        near = [count for count in (trials - trials % within, trials - trials % within + within) if count]
        raise ValueError(
            f"session.trials is {trials}, which cannot be shared equally among {within} within-subject "
            f"conditions. Set it to {' or '.join(map(str, near))}."
        )


def _require_crossable(factors: Sequence[FactorSettings]) -> None:
    if (count := math.prod(len(factor.levels) for factor in factors)) > MOST_CONDITIONS:
        raise ValueError(
            f"the factors cross into {count:,} conditions, and the most is {MOST_CONDITIONS}. "
            "Leave out a factor or some levels."
        )
    for first, second in combinations(factors, 2):
        if first.name == second.name:
            raise ValueError(f"two factors are called {first.name!r}. Rename one.")
        if shared := _set_by(first) & _set_by(second):
            raise ValueError(
                f"the factors {first.name!r} and {second.name!r} both set {min(shared)}, so they cannot be "
                "crossed. Set it in only one, or make them one factor."
            )


def _set_by(factor: FactorSettings) -> set[str]:
    return {key for level in factor.levels.values() for key in level.settings}


def _crossing(task: Rules, name: str, levels: list[Level]) -> Crossing:
    changes = {key: value for level in levels for key, value in level.rules.items()}
    try:
        rules = _Task.model_validate({"task": asdict(task) | changes}).task
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"][1:]))
        raise ValueError(f"in the condition {name}, {what_is_wrong(key, problem)}") from None
    named = [set(level.sets) for level in levels if level.sets]
    sets = set.intersection(*named) if named else set()
    if named and not sets:
        raise ValueError(
            f"the condition {name} has no images, since its levels have no set in common. "
            "List in each level every set that belongs to it, or make them one factor."
        )
    text = {key: words for level in levels for key, words in level.text.items()}
    check = next((level.check for level in levels if level.check is not None), None)
    return Crossing(name, rules, tuple(sorted(sets)), text, check)


def applies(rule: str, rules: Rules, *, is_picture: bool) -> bool:
    """Whether this key of [task] makes any difference, given the others and the kind of image."""
    return {
        "patch_cells": not is_picture,
        "radius_px": is_picture,
        "background_strength": rules.background == "class_mean",
        "blur_sigma_px": rules.background == "blur",
        "episodes": rules.limit == "clicks" or rules.has_right_answer,
        "viewing_s": rules.limit == "time",
        "scoring": rules.has_right_answer,
        "extra_class_cost": rules.has_right_answer and rules.scoring == "cost",
        "first_row": rules.first_glimpse == "fixed",
        "first_col": rules.first_glimpse == "fixed",
        "least_characters": rules.response == "description",
        "least_clicks": not rules.has_right_answer,
    }.get(rule, True)
