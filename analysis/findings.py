"""How other packages add their results to an analysis."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from attention_mnist.analysis.report.blocks import Section


class Findings:
    """Results in each form that `analyze` gives. A subclass overrides the forms that it has."""

    names: Sequence[str] = ()  # of any sources that are not among the analysis's datasets

    def summary(self) -> dict[str, Any]:
        """Plain values for the top level of `--json`."""
        return {}

    def lines(self) -> Iterable[str]:
        """For the terminal."""
        return ()

    def tables(self) -> dict[str, pd.DataFrame]:
        """For `--tables`, by file name."""
        return {}

    def sections(self) -> Iterable["Section"]:
        """For the report. Import what draws in here, since matplotlib is slow to load."""
        return ()


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """With its index as a column, if that has a name."""
    return table.reset_index(drop=table.index.name is None)


def records(table: pd.DataFrame) -> Any:
    """A table as plain values, with None for NaN."""
    return json.loads(flat(table).to_json(orient="records"))
