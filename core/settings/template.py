"""Writes a short study.toml: what a newcomer must decide, and whatever is not at its default."""

import inspect
import json
import textwrap
from collections.abc import Collection, Iterator
from typing import Any

from attention_mnist.core.settings.factors import FactorSettings, Level
from attention_mnist.core.settings.fields import fields_of, section_of
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.questions import DEFAULT_QUESTIONNAIRE

_HEAD = (
    "Fill in the gaps in double brackets before you recruit, and read consent.md and debrief.md. "
    "Any other setting has its default until you add it under its table's heading. "
    "`attention-mnist reference settings` lists them all."
)
_QUESTIONS = (
    "Participants also answer a comprehension check, and questions on their age and eyesight. "
    "`attention-mnist pilot STUDY --whole-session` shows all that they see."
)


def settings_file(settings: Settings) -> str:
    shown = _to_decide(settings)
    head = [*_comment(_HEAD), *_comment(_QUESTIONS * (settings.questionnaire == DEFAULT_QUESTIONNAIRE)), ""]
    tables: list[str] = []
    for name, field in fields_of(Settings).items():
        value, section = getattr(settings, name), section_of(field)
        if isinstance(value, str):
            head += [*_comment(field.description), f"{name} = {as_toml(value)}"]
        elif name == "factor":
            tables += [] if settings.exam else _factors(settings)
        elif value == field.default and name not in shown:
            continue
        elif isinstance(value, dict):
            tables += ["", *_comment(field.description), f"[{name}]"]
            tables += [f"{key} = {as_toml(text)}" for key, text in value.items()]
        elif isinstance(value, list):
            head += [] if value else [f"{name} = []"]
            for position, entry in enumerate(value):
                tables += ["", *_comment(None if position else summary_of(section)), f"[[{name}]]"]
                tables += _values(entry, commented=False)
        elif lines := list(_values(value, shown.get(name, ()))):
            tables += ["", f"[{name}]", *lines]
    return "\n".join(head + tables) + "\n"


def _to_decide(settings: Settings) -> dict[str, list[str]]:
    """The keys that are written even at their defaults, by table."""
    rules = settings.task
    task = ["viewing_s" if rules.limit == "time" else "episodes"]
    task += ["radius_px", "blur_sigma_px"] if rules.background == "blur" else ["patch_cells"]
    return {
        **({"exam": ["time_limit_s", "most_points"]} if settings.exam else {"task": task}),
        "session": ["trials", "estimated_minutes"],
        "coverage": ["target"],
        "server": ["public_url"],
        "pay": ["currency", "base_pay_cents", "bonus_cents_per_point", "budget_cents"],
        "prolific": ["description"],
    }


def _factors(settings: Settings) -> Iterator[str]:
    """Without any, an example as a comment: `factor = []` would keep one from being added."""
    size = ("radius_px", 20, 40) if settings.task.background == "blur" else ("patch_cells", 3, 7)
    levels = {"small": {size[0]: size[1]}, "large": {size[0]: size[2]}}
    example = FactorSettings.model_validate({"name": "patch", "vary": "within", "levels": levels})
    yield from ["", *_comment("An experiment has a table like this for each thing that it varies.")]
    for factor in settings.factor or [example]:
        for line in ["[[factor]]", *_values(factor, commented=False)]:
            yield line if settings.factor else f"# {line}"


def _values(table: Any, shown: Collection[str] = (), *, commented: bool = True) -> Iterator[str]:
    for name, field in fields_of(type(table)).items():
        if (value := getattr(table, name)) != field.default or name in shown:
            yield from _comment(field.description if commented else None)
            yield f"{name} = {as_toml(value)}"


def as_toml(value: Any) -> str:
    if isinstance(value, Level):
        value = value.model_dump(exclude_defaults=True)
    elif hasattr(value, "model_dump"):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    # TOML spells text, numbers and booleans as JSON does, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else as_toml(name)


def summary_of(section: type) -> str:
    return (inspect.getdoc(section) or "").partition("\n")[0]


def _comment(text: str | None) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text or "", 100, break_on_hyphens=False)]
