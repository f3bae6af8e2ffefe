"""The interval of an accuracy whose answers are not independent."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

_Z = 1.96


def accuracy_interval(
    right: NDArray[np.bool_],
    scenes: NDArray[np.int64],
    people: NDArray[np.int64] | None = None,
    weights: NDArray[np.float64] | None = None,
) -> tuple[float, float]:
    """Wilson's 95% interval, widened by as much as mistakes cluster within scenes and within people."""
    weights = np.full(len(right), 1 / len(right)) if weights is None else weights / weights.sum()
    share, count = float(weights @ right), 1 / float(weights @ weights)
    if right.any() and not right.all():
        residuals = weights * (right - share)
        variance = _between(scenes, residuals)
        if people is not None and (several := len(np.unique(people))) > 1:
            # A few people say little of how people differ, which Student's t allows for.
            doubt = several / (several - 1) * (stdtrit(several - 1, 0.975) / _Z) ** 2
            in_both = _between(scenes * (people.max() + 1) + people, residuals)
            variance = max(variance, variance + doubt * _between(people, residuals) - in_both)
        count /= max(1.0, variance * count / (share * (1 - share)))
    centre = (share * count + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(max(count * share * (1 - share), 0) + _Z**2 / 4) / (count + _Z**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)


def _between(groups: NDArray[np.int64], residuals: NDArray[np.float64]) -> float:
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], weights=residuals)
    return float(sums @ sums)
