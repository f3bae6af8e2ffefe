"""The values that participants' links carried, as columns of the sessions table."""

import json
from collections.abc import Sequence

import pandas as pd

from attention_mnist.analysis.factors import Factor


def gather_parameters(
    sessions: pd.DataFrame, named: Sequence[str], factors: Sequence[Factor]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row for each session, and each column's parameter. One that is no longer `named` keeps its column."""
    rows: list[dict[str, str]] = [
        json.loads(text) if isinstance(text, str) else {} for text in sessions["parameters"].tolist()
    ]
    names = list(dict.fromkeys([*named, *(name for row in rows for name in row)]))
    of_factors = {each.name for each in factors}  # an earlier batch's may have had the same name
    parameters = {f"link_{name}" if name in of_factors else name: name for name in names}
    columns = {column: [row.get(name) for row in rows] for column, name in parameters.items()}
    return pd.DataFrame(columns, index=sessions.index), parameters
