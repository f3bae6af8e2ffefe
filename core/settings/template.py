"""Writes a commented study.toml from the declared settings."""

import inspect
import json
import textwrap
from collections.abc import Iterator
from typing import Any

from attention_mnist.core.settings.factors import FactorSettings, Level
from attention_mnist.core.settings.fields import fields_of, section_of
from attention_mnist.core.settings.model import Settings


def settings_file(settings: Settings) -> str:
    lines = list(_values(settings))
    for name, field in fields_of(Settings).items():
        value, section = getattr(settings, name), section_of(field)
        if value is None or (name == "task" and settings.exam):
            continue
        if name == "factor":
            lines += [] if settings.exam else _factors(settings)
        elif isinstance(value, dict):
            lines += ["", *_comment(field.description), f"[{name}]"]
            lines += [f"{key} = {as_toml(text)}" for key, text in value.items()]
        elif section and isinstance(value, list):
            if not value:
                lines.insert(0, f"{name} = []")
            for position, entry in enumerate(value):
                about = f"{summary_of(section)} For none, put `{name} = []` at the top of the file."
                lines += ["", *_comment(None if position else about), f"[[{name}]]"]
                lines += _values(entry, commented=not position)
        elif section:
            lines += ["", *_comment(summary_of(section)), f"[{name}]", *_values(value)]
    return "\n".join(lines) + "\n"


def _factors(settings: Settings) -> Iterator[str]:
    """Without any, an example as a comment: `factor = []` would keep one from being added."""
    size = ("radius_px", 20, 40) if settings.task.background == "blur" else ("patch_cells", 3, 7)
    levels = {"small": {size[0]: size[1]}, "large": {size[0]: size[2]}}
    example = FactorSettings.model_validate({"name": "patch", "vary": "within", "levels": levels})
    yield from ["", *_comment(f"{summary_of(FactorSettings)} Each is a table like this one.")]
    for position, factor in enumerate(settings.factor or [example]):
        for line in ["[[factor]]", *_values(factor, commented=not position)]:
            yield line if settings.factor else f"# {line}"


def _values(table: Any, *, commented: bool = True) -> Iterator[str]:
    for name, field in fields_of(type(table)).items():
        value = getattr(table, name)
        if isinstance(table, Settings) and not isinstance(value, str):
            continue
        yield from _comment(field.description if commented else None)
        yield f"# {name} =" if value is None else f"{name} = {as_toml(value)}"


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
    return [f"# {line}" for line in textwrap.wrap(text or "", 100)]
