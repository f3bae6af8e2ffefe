"""What reading an export relies on in its manifest."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from attention_mnist.analysis.columns import EPISODES, SESSIONS, TRIALS, Asked
from attention_mnist.analysis.exams.columns import TASK_TABLES
from attention_mnist.analysis.exports.manifest import DataFile, Format
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.publication import Publication
from attention_mnist.core.task import Rules

_Side = Annotated[int, Field(ge=0, le=1000)]


class ListedSet(BaseModel):
    name: str
    classes: tuple[str, ...]
    rows: _Side
    cols: _Side
    versions: list[Annotated[str, Field(pattern=r"^\w{1,64}$")]]
    retired: frozenset[str] = frozenset()
    cell_px: int | None = Field(None, ge=1, le=1000)  # the first exports left it to the set's file
    is_picture: bool = False

    @model_validator(mode="after")
    def _is_a_grid_or_pictures(self) -> Self:
        if not (self.is_picture or (self.classes and self.rows and self.cols)):
            raise ValueError("a grid needs classes, rows and cols")
        return self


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
    factors: list[Factor] = []
    task_tables: list[str] = []
    parameters: dict[str, str] = {}
    publication: Publication = Publication()

    @model_validator(mode="after")
    def _lists_what_its_files_need(self) -> Self:
        if self.format == "attentionmnist" and not self.data_files:
            raise ValueError("it lists no data file")
        for each in self.data_files:
            if each.protocol not in self.protocols or all(each.set != known.name for known in self.sets):
                raise ValueError(f"the set or protocol of {each.file!r:.60} is not listed")
        names = [*(each.name for each in self.factors), *self.parameters]
        own = {column.name for column in (*TRIALS, *EPISODES, *SESSIONS)}
        if own.intersection(names) or any(
            len(set(each)) < len(each) for each in (names, *(f.levels for f in self.factors))
        ):
            raise ValueError("a factor, a level or a link parameter has a name that is taken")
        if not TASK_TABLES.keys() >= set(self.task_tables):
            raise ValueError("it lists an unknown table")
        return self
