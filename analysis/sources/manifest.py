"""What reading an export relies on in its manifest."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from attention_mnist.analysis.columns import Asked
from attention_mnist.analysis.exports.manifest import DataFile, Format
from attention_mnist.core.task import Rules

_Side = Annotated[int, Field(ge=1, le=1000)]


class ListedSet(BaseModel):
    name: str
    classes: tuple[str, ...] = Field(min_length=1)
    rows: _Side
    cols: _Side
    versions: list[Annotated[str, Field(pattern=r"^\w{1,64}$")]]
    retired: frozenset[str] = frozenset()


class Manifest(BaseModel):
    name: str
    kind: str
    format: Format
    sets: list[ListedSet]
    protocols: dict[int, Rules]
    notes: list[str]
    credits: list[str]
    rows: dict[str, int]
    fingerprints: dict[str, dict[str, str]] = {}
    data_files: list[DataFile] = []
    questions: list[Asked] = []

    @model_validator(mode="after")
    def _lists_what_its_files_need(self) -> Self:
        if self.format == "attentionmnist" and not self.data_files:
            raise ValueError("it lists no data file")
        for each in self.data_files:
            if each.protocol not in self.protocols or all(each.set != known.name for known in self.sets):
                raise ValueError(f"the set or protocol of {each.file!r:.60} is not listed")
        return self
