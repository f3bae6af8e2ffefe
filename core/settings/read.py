"""Reads study.toml, and explains its mistakes."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.files import read_text
from attention_mnist.core.settings.factors import Level
from attention_mnist.core.settings.fields import fields_of, section_of, what_is_wrong
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.task import Rules


def read_settings(path: Path) -> Settings:
    try:
        table = _parsed(read_text(path))
    except (ValueError, RecursionError) as error:
        advice = (
            "Each [table] and each of its keys may stand only once, so edit the one that is there."
            if str(error).startswith(("Cannot declare", "Cannot overwrite"))
            else 'Text needs "straight quotes", and numbers a decimal point.'
        )
        raise UserError(f"{path} is not valid TOML: {error}. {advice}") from error
    try:
        return Settings.model_validate(_as_meant(table, Settings, f"{path}: "))
    except ValidationError as error:
        raise UserError(
            "\n".join(f"{path}: {_explain(problem)}" for problem in error.errors()[:10])
        ) from error


def _parsed(text: str) -> dict[str, Any]:
    """Word processors put in spaces that TOML refuses. Each that it stumbles on is read as a plain one."""
    while True:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            if not (place := re.search(r"at line (\d+), column (\d+)\)$", str(error))):
                raise
            at = sum(len(line) + 1 for line in text.split("\n")[: int(place[1]) - 1]) + int(place[2]) - 1
            if text[at] == " " or unicodedata.category(text[at]) not in ("Zs", "Cf"):
                raise
            text = f"{text[:at]} {text[at + 1 :]}"


def _as_meant(table: Any, section: type, where: str) -> Any:
    """Ignores the letter case of a word from a fixed list, and keeps `true` from passing for the number 1."""
    if isinstance(table, list):
        return [_as_meant(entry, section, where) for entry in table]
    if not isinstance(table, dict):
        return table
    for name, field in fields_of(section).items():
        value = table.get(name)
        if section_of(field) is Level:
            for level, rules in value.items() if isinstance(value, dict) else ():
                _as_meant(rules, Rules, f"{where}{name}.{level}.")
        elif value is not None and (inner := section_of(field)):
            table[name] = _as_meant(value, inner, f"{where}{name}.")
        elif isinstance(value, str) and get_origin(field.annotation) is Literal:
            words = {word.lower(): word for word in get_args(field.annotation)}
            table[name] = words.get(value.strip().lower(), value)
        elif isinstance(value, bool) and field.annotation in (int, float):
            raise UserError(f"{where}{name} is {str(value).lower()}, but it should be a number.")
    return table


def _explain(problem: ErrorDetails) -> str:
    location = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{key} is not a setting. {_where_it_belongs(location)}"
    return what_is_wrong(key, problem)


def _where_it_belongs(location: tuple[int | str, ...]) -> str:
    *tables, name = (part for part in location if isinstance(part, str))
    if tables[:2] == ["factor", "levels"]:
        tables = tables[3:]  # a level's check is like the study's
    elif tables == ["factor"] and name in fields_of(Rules):
        return "It belongs in a level, as in levels = { small = { patch_cells = 3 }, usual = {} }."
    for table, field in fields_of(Settings).items():
        if table == name and isinstance(field.default, str | list):
            return "It belongs at the top of the file, before any [table]."
        if table == name:  # messages name a key as table.key, which gets pasted as it stands
            return f'Leave out "{name}.", and write the key under the heading [{name}].'
        if (other := section_of(field)) and name in fields_of(other):
            return f"It belongs under [{table}]."
    section: Any = Settings
    for table in tables:
        section = section_of(fields_of(section)[table])
    return suggestion(name, fields_of(section))
