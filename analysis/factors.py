"""An experiment's factors, as columns of the tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from attention_mnist.analysis.columns import SESSIONS, Column, answer_columns, parameter_columns
from attention_mnist.core.recruiting import design


class Factor(NamedTuple):
    name: str
    vary: Literal["within", "between"]
    levels: tuple[str, ...]  # in the declared order
    order: Literal["mixed", "blocked"] | None = None  # None if it is unknown, or was edited between batches

    @property
    def column(self) -> Column:
        meaning = (
            f"The level of this {self.vary}-subject factor: {', '.join(self.levels)}. "
            "Empty in a batch without the factor."
        )
        return Column(self.name, "text", meaning, "essential", self.levels)


def factors_of(designs: Iterable[design.Design | None]) -> list[Factor]:
    """Those of any of these designs, with all the levels that they have had.

    One that ever lay between subjects counts as such, so that sessions keep their column for it.
    """
    versions: dict[str, list[design.Factor]] = {}
    for each in (factor for one in filter(None, designs) for factor in one.factors):
        versions.setdefault(each.name, []).append(each)
    return [
        Factor(
            name,
            "between" if any(each.vary == "between" for each in own) else "within",
            tuple(dict.fromkeys(level for each in own for level in each.levels)),
            own[0].order if {(each.vary, each.order) for each in own} == {("within", own[0].order)} else None,
        )
        for name, own in versions.items()
    ]


def with_factors(columns: Sequence[Column], factors: Sequence[Factor]) -> tuple[Column, ...]:
    """A table's columns, followed by one for each factor."""
    return (*columns, *(each.column for each in factors))


def session_columns(
    names: Sequence[str], factors: Sequence[Factor], parameters: Mapping[str, str]
) -> tuple[Column, ...]:
    """Those of a sessions table whose questionnaire's columns are among these names."""
    return with_factors(
        SESSIONS + answer_columns(names) + parameter_columns(parameters),
        [each for each in factors if each.vary == "between"],
    )


def conditions_of(trials: pd.DataFrame, factors: Sequence[Factor]) -> "pd.Series":
    """Each trial's condition, named after its levels. The categories are in the declared order."""
    if not factors:
        return pd.Series(
            pd.Categorical.from_codes(np.full(len(trials), -1), pd.Index([], dtype=str)), trials.index
        )
    codes = np.column_stack([trials[each.name].cat.codes for each in factors])
    distinct, case = np.unique(codes, axis=0, return_inverse=True)
    names = [
        "|".join(f"{each.name}={each.levels[at]}" for each, at in zip(factors, row, strict=True) if at >= 0)
        for row in distinct
    ]
    named = pd.Categorical.from_codes(case, pd.Index(names, dtype=str))
    return pd.Series(named.set_categories(pd.Index(list(filter(None, names)), dtype=str)), trials.index)
