"""Which comparisons a design calls for, and the mixed model that each one is estimated in."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from attention_mnist.analysis.experiments.mixed_model import Grouping, MixedModel
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.measures.maps import Floats

UNITS = {"participant": "participants", "stimulus": "stimuli"}
# Where one level has this many times the units of the other, a shared variance would follow the larger group.
LOPSIDED = 1.25


class Pair(NamedTuple):
    """Level b less level a."""

    factor: str
    a: str
    b: str


# One pair is a contrast. Two are an interaction: how the first one's difference changes along the second.
Comparison = tuple[Pair, ...]


def main_comparisons(factors: Sequence[Factor]) -> list[Comparison]:
    return [(Pair(each.name, a, b),) for each in factors for a, b in combinations(each.levels, 2)]


def interactions(factors: Sequence[Factor]) -> list[Comparison]:
    """Each later level against the first, since any other interaction follows from those."""
    pairs = [[Pair(each.name, each.levels[0], b) for b in each.levels[1:]] for each in factors]
    return [both for first, second in combinations(pairs, 2) for both in product(first, second)]


class Arranged:
    """The trials that one comparison rests on.

    The levels of the other factors weigh equally, however many trials each has. A combination of them is left
    out unless it has every level that is compared.
    """

    def __init__(self, trials: pd.DataFrame, factors: Sequence[Factor], comparison: Comparison) -> None:
        pairs = {pair.factor: pair for pair in comparison}
        other, corner, sign = (np.full(len(trials), start) for start in (0, 0, 1))
        for factor in factors:
            if pair := pairs.get(factor.name):
                is_a, is_b = ((trials[factor.name] == level).to_numpy(bool) for level in (pair.a, pair.b))
                corner, sign = 2 * corner + is_b, sign * (is_b.astype(int) - is_a)
            else:
                level, found = pd.factorize(trials[factor.name], use_na_sentinel=False)
                other = pd.factorize(other * len(found) + level)[0]
        corners = 2 ** len(comparison)
        cell = other * corners + corner
        filled = np.bincount(np.unique(cell[sign != 0]) // corners, minlength=len(trials))
        self.is_partial = bool(((filled > 0) & (filled < corners)).any())
        self.kept = (sign != 0) & (filled[other] == corners)
        self.sign = sign[self.kept].astype(np.float64)
        _, first, self.cell = np.unique(cell[self.kept], return_index=True, return_inverse=True)
        self.weights: Floats = self.sign[first] * corners / max(len(first), 1)
        # The published files and models have no participants.
        known = [name for name in UNITS if trials[name].notna().any()]
        self.units = {name: pd.factorize(trials[name][self.kept], use_na_sentinel=False)[0] for name in known}
        if self.count("stimulus") == 1:
            del self.units["stimulus"]

    def count(self, name: str) -> int:
        return int(self.units[name].max(initial=-1)) + 1 if name in self.units else 0

    def fewest(self, name: str) -> int:
        """Participants or stimuli, in the cell that has the fewest."""
        cells = len(self.weights)
        return int(np.bincount(np.unique(self.units[name] * cells + self.cell) % cells).min())

    @property
    def has_two_of_each(self) -> bool:
        """Whether every cell has the participants and stimuli to show how they differ."""
        return len(self.cell) > 0 and all(self.fewest(name) >= 2 for name in self.units)

    def varies(self, values: Floats) -> bool:
        """Whether there is any variation inside the cells."""
        return not np.allclose(values, self.cell_means(values)[self.cell], rtol=1e-9, atol=0)

    def cell_means(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.cell, values) / np.bincount(self.cell))

    @cached_property
    def model(self) -> MixedModel:
        return MixedModel(self.cell, list(self._groupings()))

    def _groupings(self) -> Iterator[Grouping]:
        """Each unit has a mean of its own, and an effect of its own if it meets both sides."""
        ones = np.ones_like(self.sign)
        for name, unit in self.units.items():
            in_a, in_b = (np.bincount(unit, self.sign == side) > 0 for side in (-1, 1))
            if (in_a & in_b).any():
                names = np.tile([name, f"{name} effect"], (len(in_a), 1))
                yield Grouping(unit, np.column_stack([ones, self.sign / 2]), names)
            else:
                fewer, more = sorted([in_a.sum(), in_b.sum()])
                names = np.where(in_b & (more > LOPSIDED * fewer), f"{name} b", name)
                yield Grouping(unit, ones[:, None], names[:, None])
