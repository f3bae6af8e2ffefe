"""An experiment's design, as a batch keeps it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from attention_mnist.core.settings.factors import Order, Vary, condition_name, crossings
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.questions import fitting_check
from attention_mnist.core.task import Rules


@dataclass(frozen=True)
class Factor:
    name: str
    vary: Vary
    order: Order
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Condition:
    """One level of each factor. A study without factors has a single condition, whose name is empty."""

    name: str  # such as "patch=small|mask=none"
    rules: str  # JSON
    largest_score: float  # of one trial
    sets: tuple[str, ...] = ()  # empty for all
    text: Mapping[str, str] = field(default_factory=dict)
    check: str | None = None  # JSON: the comprehension check of whoever begins with it

    @property
    def levels(self) -> dict[str, str]:
        return levels_of(self.name)

    def shows(self, set_name: str) -> bool:
        return not self.sets or set_name in self.sets


@dataclass(frozen=True)
class Design:
    factors: tuple[Factor, ...]
    conditions: tuple[Condition, ...]
    rules_key: str

    @staticmethod
    def of(settings: Settings) -> "Design | None":
        if not settings.factor:
            return None
        factors = tuple(
            Factor(each.name, each.vary, each.order, tuple(each.levels)) for each in settings.factor
        )
        conditions = []
        for name, rules, sets, text, own_check in crossings(settings.task, settings.factor):
            check = fitting_check(settings.check if own_check is None else own_check, rules)
            as_json = json.dumps([each.model_dump() for each in check])
            conditions.append(Condition(name, rules.to_json(), rules.largest_score, sets, text, as_json))
        # Wording is left out, so that mending a typing error does not start the collecting again.
        played = {each.name: (rules_key("clicks", each.rules), each.sets) for each in conditions}
        varied = [(each.name, each.vary, each.order) for each in factors]
        return Design(factors, tuple(conditions), _digest([varied, played]))

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @staticmethod
    @lru_cache(maxsize=64)
    def from_json(text: str) -> "Design":
        kept = json.loads(text)
        return Design(
            tuple(Factor(**each | {"levels": tuple(each["levels"])}) for each in kept["factors"]),
            tuple(Condition(**each | {"sets": tuple(each["sets"])}) for each in kept["conditions"]),
            kept["rules_key"],
        )

    @cached_property
    def by_name(self) -> dict[str, Condition]:
        return {each.name: each for each in self.conditions}

    @cached_property
    def groups(self) -> dict[str, list[Condition]]:
        """The conditions that one person has, by the name of their between-subject levels."""
        groups: dict[str, list[Condition]] = {}
        for each in self.conditions:
            groups.setdefault(self.group_of(each), []).append(each)
        return groups

    def group_of(self, condition: Condition) -> str:
        levels = condition.levels
        return condition_name(
            {each.name: levels[each.name] for each in self.factors if each.vary == "between"}
        )

    def only(self, levels: Mapping[str, str]) -> "Design":
        """With just the conditions that have these levels."""
        kept = (each for each in self.conditions if levels.items() <= each.levels.items())
        return replace(self, conditions=tuple(kept))


def levels_of(name: str) -> dict[str, str]:
    """By factor, from the name of a condition or of a group."""
    return dict(pair.split("=") for pair in name.split("|") if pair)


@lru_cache(maxsize=256)
def rules_key(task: str, rules: str) -> str:
    """Equal for equal rules. Defaults are left out, so that a rule added by a later version changes none."""
    usual = asdict(Rules()) if task == "clicks" else {}
    values = json.loads(rules, parse_int=float)
    return _digest([task, {name: value for name, value in values.items() if usual.get(name) != value}])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
