"""Divides trials so that no image, or no person, is in two parts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from attention_mnist.core.errors import UserError
from attention_mnist.core.wording import counted


def part_of_each(
    groups: Sequence[str], classes: Sequence[str], shares: Sequence[float], seed: int, what: str
) -> NDArray[np.int64]:
    """Each trial's part, given its group and class. `shares` are of the groups, and no part is empty."""
    if np.size(shares) < 2 or not (min(shares) > 0 and abs(sum(shares) - 1) < 1e-6):
        raise UserError(f"shares is {shares}. Give two or more that add up to 1, such as (0.8, 0.2).")
    class_of = pd.Series(classes, index=pd.Index(groups)).groupby(level=0).min()
    if len(class_of) < len(shares):
        raise UserError(f"{counted(len(class_of), what)} cannot fill {len(shares)} parts. Ask for fewer.")
    random = np.random.default_rng(seed)
    shuffled = class_of.iloc[random.permutation(len(class_of))]
    # Each class is spread evenly along the order, so any stretch of it holds the classes in proportion.
    by_class = shuffled.groupby(shuffled)
    place = (by_class.cumcount() + random.random(len(shuffled))) / by_class.transform("size")
    parts = np.repeat(np.arange(len(shares)), _sizes(len(shuffled), shares))
    return np.asarray(parts[place.sort_values(kind="stable").index.get_indexer(pd.Index(groups))])


def _sizes(total: int, shares: Sequence[float]) -> NDArray[np.int64]:
    sizes, wanted = np.ones(len(shares), dtype=np.int64), total * np.array(shares)
    for _ in range(total - len(shares)):
        sizes[np.argmax(wanted - sizes)] += 1
    return sizes
