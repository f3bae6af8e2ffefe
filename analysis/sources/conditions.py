"""The conditions of a study's trials and sessions, whose batches may have had different designs or none."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from attention_mnist.analysis.factors import Factor, factors_of
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.design import levels_of
from attention_mnist.core.store.exports import TrialGroup


class Designs(NamedTuple):
    factors: list[Factor]
    numbers: dict[int, int]  # by batch, for those that have a design

    @classmethod
    def of(cls, batches: Sequence[Batch]) -> "Designs":
        keys = {batch.id: batch.terms.rules_key for batch in batches if batch.terms.design}
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()), start=1)}
        factors = factors_of(batch.terms.design for batch in batches)
        return cls(factors, {batch: numbers[key] for batch, key in keys.items() if factors})

    def notes(self, groups: Sequence[TrialGroup]) -> Iterator[str]:
        if (designs := len(set(self.numbers.values()))) > 1:
            yield (
                f"The batches had {designs} different designs, so a level may not always mean the same. "
                "The column `design` tells them apart."
            )
        without = sum(each.trials for each in groups if each.batch not in self.numbers)
        if self.factors and without:
            yield f"Trials of batches without factors, which have no condition: {without:,}."

    def with_levels(self, table: pd.DataFrame, column: str) -> pd.DataFrame:
        """Adds a column for each factor, from one that names conditions or groups."""
        case, distinct = pd.factorize(table[column])
        levels = [levels_of(name) for name in distinct]
        return table.assign(
            **{f.name: pd.Categorical([each.get(f.name) for each in levels]).take(case) for f in self.factors}
        )
