"""The chance that an experiment of some size finds an effect, in the model that will analyse it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from attention_mnist.analysis.experiments.comparisons import Arranged, Comparison, main_comparisons
from attention_mnist.analysis.experiments.contrasts import ALPHA, FEW_UNITS
from attention_mnist.analysis.experiments.layout import Layout
from attention_mnist.analysis.experiments.mixed_model import Fit
from attention_mnist.analysis.experiments.variation import Variation

MOST_PARTICIPANTS = 2000
MOST_TRIALS = 100_000
_TRIALS_TO_AVERAGE = 2000  # small experiments are laid out several times, since chance moves their power
_MOST_LAYOUTS = 8
_DRAWS = 8  # of values, for the degrees of freedom
_SMALLEST_SHARE = 1e-6  # of the residual: the equations divide by each variance


@dataclass(frozen=True)
class Power:
    layout: Layout
    variation: Mapping[str, Variation]  # by the factors that are planned for
    effect: float
    kept_share: float = 1

    @property
    def sizes(self) -> range:
        """The numbers of participants that are considered, which fill the groups equally."""
        groups = len(self.layout.groups)
        most = min(MOST_PARTICIPANTS, MOST_TRIALS // self.layout.trials_per_session)
        return range(FEW_UNITS * groups, max(most, FEW_UNITS * groups) + 1, groups)

    def of(self, participants: int) -> float:
        """For the contrast that has least."""
        layouts = min(
            math.ceil(_TRIALS_TO_AVERAGE / participants / self.layout.trials_per_session), _MOST_LAYOUTS
        )
        found = []
        for seed in range(layouts):
            rng = np.random.default_rng(seed)
            trials = self.layout.trials(participants, rng)
            trials = trials[rng.random(len(trials)) < self.kept_share]
            found.append(
                [
                    self._of_contrast(
                        Arranged(trials, self.layout.factors, each), self.variation[each[0].factor], rng
                    )
                    for each in self._comparisons()
                ]
            )
        return float(np.mean(found, axis=0).min())

    def _comparisons(self) -> list[Comparison]:
        """Levels that show the same images have the same power, so one pair of them stands for the rest."""
        distinct = {}
        for place, factor in enumerate(self.layout.factors):
            for (pair,) in main_comparisons([factor]) if factor.name in self.variation else ():
                shown = frozenset(
                    each.tobytes()
                    for levels, each in self.layout.images.items()
                    if levels[place] in (pair.a, pair.b)
                )
                distinct[factor.name, shown] = (pair,)
        return list(distinct.values())

    def _of_contrast(self, arranged: Arranged, variation: Variation, rng: np.random.Generator) -> float:
        if not arranged.has_two_of_each:
            return 0.0
        model, known = arranged.model, variation.variances
        names = [name.removesuffix(" b") for name in model.names]
        # A unit that meets one level only carries its share of the effect in its mean.
        variances = np.array(
            [
                known[name] + known.get(f"{name} effect", 0) / 4 * (f"{name} effect" not in names)
                for name in names
            ]
        ).clip(min=_SMALLEST_SHARE * known["residual"])
        fit = Fit(model, np.zeros(model.trials), variances)
        information = np.mean(
            [fit.information_from(model.draw(variances, rng)) for _ in range(_DRAWS)], axis=0
        )
        _, error, freedom = fit.difference(arranged.weights, information)
        critical, shift = special.stdtrit(freedom, 1 - ALPHA / 2), abs(self.effect) / error
        # Far out in its tail, SciPy's noncentral t gives NaN for 0.
        return 1 - float(np.nan_to_num(special.nctdtr(freedom, shift, critical)))


def least_size(sizes: range, is_enough: Callable[[int], bool]) -> int | None:
    """By doubling and then halving, since small sizes are the quick ones to try."""
    low, high = -1, 0
    while not is_enough(sizes[high]):
        if high == len(sizes) - 1:
            return None
        low, high = high, min(2 * high + FEW_UNITS, len(sizes) - 1)
    while high - low > max(1, high // 100):
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(sizes[middle]) else (middle, high)
    return sizes[high]
