"""Differences between levels, with intervals that allow for both participants and stimuli."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from attention_mnist.analysis.experiments.comparisons import (
    UNITS,
    Arranged,
    Comparison,
    Pair,
    interactions,
    main_comparisons,
)
from attention_mnist.analysis.experiments.mixed_model import MOST_EFFECTS, TooLarge
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.measures.maps import Floats

ALPHA = 0.05
FEW_UNITS = 6
FEW_EVENTS = 5
_NO_NOISE = 0.01  # of the variance


class Result(NamedTuple):
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    freedom: float = math.nan
    trials: int = 0
    caution: str = ""


def contrasts(
    trials: pd.DataFrame, factors: Sequence[Factor], measures: Sequence[str], *, two_way: bool = False
) -> pd.DataFrame:
    """A row for each pair of a factor's levels and each measure, or with `two_way` for each interaction.

    `trials` has `participant`, `stimulus`, and a column for each factor and measure. An interaction is the
    difference at level `by_b` of the factor `by`, less the difference at `by_a`.
    """
    comparisons = interactions(factors) if two_way else main_comparisons(factors)
    rows = [
        (*(word for pair in comparison for word in pair), measure, *result)
        for comparison in comparisons
        for measure, result in _results(trials, factors, comparison, measures)
    ]
    columns = [*Pair._fields, *("by", "by_a", "by_b") * two_way, "measure", *Result._fields]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(Result._fields[:5], float))


def holm(p: Floats) -> Floats:
    """Holm's adjustment for making all of these comparisons. NaN is no comparison."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def _results(
    trials: pd.DataFrame, factors: Sequence[Factor], comparison: Comparison, measures: Sequence[str]
) -> Iterator[tuple[str, Result]]:
    whole = Arranged(trials, factors, comparison)
    for measure in measures:
        values = trials[measure].astype(float).to_numpy()
        known = ~np.isnan(values)
        arranged = whole if known.all() else Arranged(trials[known], factors, comparison)
        is_share = pd.api.types.is_bool_dtype(trials[measure])
        yield measure, estimate(arranged, values[known][arranged.kept], is_share=is_share)


def estimate(arranged: Arranged, values: Floats, *, is_share: bool = False) -> Result:
    """`values` are those of the arranged trials. They are 0 or 1 where their mean `is_share`."""
    if not len(values):
        return Result(caution="A level has no complete trial to compare.")
    plain = Result(float(np.round(arranged.weights @ arranged.cell_means(values), 12)), trials=len(values))
    if not (arranged.units and arranged.has_two_of_each):
        return plain._replace(caution="An interval needs 2 participants and 2 stimuli in each condition.")
    if not arranged.varies(values):
        return _without_variation(arranged, plain, is_share)
    try:
        value, error, freedom = arranged.model.fit(values).difference(arranged.weights)
    except TooLarge:
        limit = f"{MOST_EFFECTS // 2:,} participants together with as many stimuli"
        return plain._replace(caution=f"There is no interval past {limit}. Fit the export in R.")
    if is_share and error**2 * len(values) < _NO_NOISE * values.var() and abs(value) < error:
        # Some were always wrong and the rest always right, which the model would take for certainty.
        return _unseen(arranged, plain, "Each participant or stimulus always had the same outcome")
    margin = scipy.special.stdtrit(freedom, 1 - ALPHA / 2) * error
    reach = arranged.weights.clip(min=0).sum() if is_share else math.inf
    value, low, high = np.clip([value, value - margin, value + margin], -reach, reach).tolist()
    p = float(2 * scipy.special.stdtr(freedom, -abs(value) / error))
    return Result(value, low, high, p, freedom, len(values), "\n".join(_cautions(arranged, values, is_share)))


def _without_variation(arranged: Arranged, plain: Result, is_share: bool) -> Result:
    if is_share and plain.difference == 0:
        return _unseen(arranged, plain, "Every trial had the same outcome")
    return plain._replace(caution="Nothing varies inside a condition, so there is no interval.")


def _unseen(arranged: Arranged, plain: Result, why: str) -> Result:
    """Where all are right, say, the data cannot show how alike a person's trials are: each counts once."""
    # Clopper and Pearson's bound on the chance of an event that was never seen.
    reach = 1 - (ALPHA / 2) ** (1 / min(map(arranged.fewest, arranged.units)))
    caution = f"{why}, so the interval counts each participant or stimulus once."
    return plain._replace(difference=0.0, low=-reach, high=reach, p=1.0, caution=caution)


def _cautions(arranged: Arranged, values: Floats, is_share: bool) -> Iterator[str]:
    if "stimulus" not in arranged.units:
        yield "There is one stimulus, so the interval says nothing of others."
    for name in arranged.units:
        if arranged.fewest(name) < FEW_UNITS:
            yield f"A condition has fewer than {FEW_UNITS} {UNITS[name]}, so the interval is rough."
    if is_share and min(values.sum(), len(values) - values.sum()) < FEW_EVENTS:
        yield f"Fewer than {FEW_EVENTS} trials had the rarer outcome, so the interval is rough."
    if arranged.is_partial:
        yield "A condition has no such trial, so the conditions that pair with it are left out."
