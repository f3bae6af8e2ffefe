"""The conditions of a study's trials and sessions, whose batches may have had different designs or none."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from attention_mnist.analysis.factors import Factor, factors_of
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.design import levels_of


class Designed(NamedTuple):
    trials: pd.DataFrame
    sessions: pd.DataFrame
    factors: list[Factor]
    notes: list[str]


def with_levels(trials: pd.DataFrame, sessions: pd.DataFrame, batches: Sequence[Batch]) -> Designed:
    """Adds a column for each factor to both tables, and the design's number to the trials."""
    factors = factors_of(batch.terms.design for batch in batches)
    if not factors:
        return Designed(trials, sessions, [], [])
    keys = {batch.id: batch.terms.rules_key for batch in batches if batch.terms.design}
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()), start=1)}
    design = trials["session"].map(sessions.set_index("session")["batch"].map(keys).map(numbers))
    notes = []
    if len(numbers) > 1:
        notes.append(
            f"The batches had {len(numbers)} different designs, so a level may not always mean the same. "
            "The column `design` tells them apart."
        )
    if without := design.isna().sum():
        notes.append(f"Trials of batches without factors, which have no condition: {without:,}.")
    return Designed(
        trials.assign(design=design, **_level_columns(trials["condition"], factors)),
        sessions.assign(**_level_columns(sessions["between_levels"], factors)),
        factors,
        notes,
    )


def _level_columns(names: "pd.Series", factors: Sequence[Factor]) -> dict[str, pd.Categorical]:
    case, distinct = pd.factorize(names)
    levels = [levels_of(name) for name in distinct]
    return {f.name: pd.Categorical([each.get(f.name) for each in levels]).take(case) for f in factors}
