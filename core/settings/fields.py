"""The declared settings, as the file that `init` writes and the error messages need them."""

import dataclasses
import inspect
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails


def fields_of(section: Any) -> dict[str, FieldInfo]:
    """The settings in a table, given its class."""
    if dataclasses.is_dataclass(section):
        return {
            field.name: FieldInfo.from_annotated_attribute(field.type, field)  # type: ignore[arg-type]
            for field in dataclasses.fields(section)
        }
    return dict(section.model_fields)


def section_of(field: FieldInfo) -> Any:
    """The class of the table, or of the list of tables, that a setting holds. None for a plain value."""
    for candidate in (field.annotation, *get_args(field.annotation)):
        if inspect.isclass(candidate) and (
            dataclasses.is_dataclass(candidate) or issubclass(candidate, BaseModel)
        ):
            return candidate
    return None


def what_is_wrong(key: str, problem: ErrorDetails) -> str:
    if problem["type"] == "missing":
        return f"{key} is missing."
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key} is {problem['input']!r:.60}, but {problem['msg'].replace('Input', 'it', 1)}."
