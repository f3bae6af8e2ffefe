"""What a section of the report is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    name: str  # of its files, when figures are saved
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Notice:
    """A paragraph that must not be overlooked."""

    text: str


@dataclass(frozen=True)
class Folded:
    """A long table, shown on request."""

    summary: str
    table: pd.DataFrame


class Frame(NamedTuple):
    picture: str  # a data URL
    text: str


@dataclass(frozen=True)
class Replays:
    """Trials to step through, as a title and a frame for each episode."""

    trials: Sequence[tuple[str, Sequence[Frame]]]
    smooth: bool = False  # for photographs; cells keep their sharp edges


class Picture(NamedTuple):
    data_url: str
    caption: str


@dataclass(frozen=True)
class Gallery:
    """Pictures in a grid."""

    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]


# A string is a paragraph, and a DataFrame a table without its index. All text is shown as text.
Block = str | pd.DataFrame | Chart | Notice | Folded | Replays | Gallery | Section
