"""Who would see which image in which condition, if an experiment were run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.measures.bootstrap import Indices

Levels = tuple[str, ...]  # one of each factor


@dataclass(frozen=True)
class Layout:
    factors: Sequence[Factor]
    trials_per_session: int
    images: Mapping[Levels, Indices]  # for each condition, the numbers of those that it may show

    @classmethod
    def sharing(cls, factors: Sequence[Factor], trials_per_session: int, images: int) -> "Layout":
        """With the same images in every condition."""
        conditions = product(*(each.levels for each in factors))
        return cls(factors, trials_per_session, dict.fromkeys(conditions, np.arange(images)))

    @property
    def groups(self) -> list[list[Levels]]:
        """The conditions that each between-subject group goes through."""
        groups: dict[Levels, list[Levels]] = {}
        for levels in self.images:
            between = (
                level for level, each in zip(levels, self.factors, strict=True) if each.vary == "between"
            )
            groups.setdefault(tuple(between), []).append(levels)
        return list(groups.values())

    def trials(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """As in a study, a condition takes the images that it has shown least and the others most."""
        groups, images = self.groups, 1 + max(each.max() for each in self.images.values())
        shown = {levels: np.zeros(len(each)) for levels, each in self.images.items()}
        in_all = np.zeros(images)
        rows = []
        for participant in range(participants):
            group, is_seen = groups[participant % len(groups)], np.zeros(images, dtype=np.bool_)
            for levels in (group[index] for index in rng.permutation(len(group))):
                offered = self.images[levels]
                order = shown[levels] - (in_all[offered] + rng.random(len(offered))) / (participants + 1)
                picked = np.argsort(np.where(is_seen[offered], np.inf, order))[
                    : self.trials_per_session // len(group)
                ]
                in_all[offered[picked]] += 1
                shown[levels][picked] += 1
                is_seen[offered[picked]] = True
                rows += [(participant, image, *levels) for image in offered[picked].tolist()]
        table = pd.DataFrame(rows, columns=["participant", "stimulus", *(each.name for each in self.factors)])
        return table.astype({each.name: "category" for each in self.factors})
