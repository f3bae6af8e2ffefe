"""What questions may ask about, and the file that declares it."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.files import read_text, replacing
from attention_mnist.turing.fields import first_problem, term
from attention_mnist.turing.geometry import COMPARISONS, MEASURES

FILE_NAME = "vocabulary.toml"
MAX_ATTRIBUTES = 500

Term = Annotated[str, Field(min_length=1), AfterValidator(term)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ObjectType(_Entry):
    noun: str = ""


class Group(_Entry):
    """Attributes and relations that depend on each other, and on no other group."""

    uses_place: bool = True  # the region in which an object was found counts as known about it


class Attribute(_Entry):
    group: Term
    says: str = ""  # completes "The car ..."
    types: tuple[Term, ...] = ()  # none means all
    measure: str = ""  # of the box; without one, the annotations state the attribute
    above: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if self.measure and self.measure not in MEASURES:
            raise ValueError(f"there is no measure {self.measure!r}. {suggestion(self.measure, MEASURES)}")
        if bool(self.measure) == (self.above is None and self.below is None):
            raise ValueError("`measure` goes together with `above`, `below` or both")
        return self


class Relation(_Entry):
    group: Term
    says: str = ""  # completes "Car 1 ... car 2"
    ordered: bool = True
    pairs: tuple[tuple[Term, Term], ...] = ()  # of types; none means all
    geometry: str = ""  # without it, the annotations state the relation

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if self.geometry and self.geometry not in COMPARISONS:
            raise ValueError(
                f"there is no geometry {self.geometry!r}. {suggestion(self.geometry, COMPARISONS)}"
            )
        return self

    def joins(self, first_type: str, second_type: str) -> bool:
        if not self.pairs or (first_type, second_type) in self.pairs:
            return True
        return not self.ordered and (second_type, first_type) in self.pairs


class Vocabulary(_Entry):
    types: dict[Term, ObjectType] = Field(min_length=1)
    groups: dict[Term, Group] = {}
    attributes: dict[Term, Attribute] = Field(default={}, max_length=MAX_ATTRIBUTES)
    relations: dict[Term, Relation] = {}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        used = {f"attributes.{name}.types": entry.types for name, entry in self.attributes.items()}
        used |= {f"relations.{name}.pairs": sum(entry.pairs, ()) for name, entry in self.relations.items()}
        for where, names in used.items():
            if unknown := [name for name in names if name not in self.types]:
                raise ValueError(f"{where}: no type {unknown[0]!r}. {suggestion(unknown[0], self.types)}")
        entries: list[Attribute | Relation] = [*self.attributes.values(), *self.relations.values()]
        if idle := sorted(self.groups.keys() - {entry.group for entry in entries}):
            raise ValueError(f"groups.{idle[0]}: no attribute or relation is in this group")
        return self

    @property
    def annotated_attributes(self) -> list[str]:
        return [name for name, entry in self.attributes.items() if not entry.measure]

    @property
    def annotated_relations(self) -> list[str]:
        return [name for name, entry in self.relations.items() if not entry.geometry]

    @property
    def meanings(self) -> dict[str, Any]:
        """All but the English, which may be reworded without changing an answer."""
        english = {"types": "noun", "attributes": "says", "relations": "says"}
        return self.model_dump(exclude={table: {"__all__": {key}} for table, key in english.items()})

    def attributes_of(self, type_name: str) -> list[str]:
        return [
            name for name, entry in self.attributes.items() if not entry.types or type_name in entry.types
        ]

    def uses_place(self, group: str) -> bool:
        return group not in self.groups or self.groups[group].uses_place

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        try:
            return cls.model_validate(tomllib.loads(read_text(path)))
        except ValidationError as error:
            raise UserError(f"{path}: {first_problem(error)}") from error
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path} is not valid TOML: {error}") from error

    def save(self, path: str | Path) -> None:
        lines = ["# What the visual Turing test may ask about. See docs/run-a-turing-test.md."]
        for section, entries in self.model_dump(exclude_defaults=True).items():
            for name, entry in entries.items():
                lines += ["", f"[{section}.{_toml(name)}]"]
                lines += [f"{key} = {_toml(value)}" for key, value in entry.items()]
        with replacing(Path(path)) as scratch:
            scratch.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _toml(value: object) -> str:
    """JSON's strings, numbers, booleans and lists are also TOML's."""
    return json.dumps(value, ensure_ascii=False)
