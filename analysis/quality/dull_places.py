"""Where on a full-size picture there is least to look at."""

from functools import lru_cache

import numpy as np

from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.task import Mask

SIDE = 32  # of the grid that is laid over a picture, whatever its proportions
DULL_SHARE = 1 / 3
DETAIL_SIGMA = 1 / 16  # of the side: how far detail draws clicks
CENTRE_SIGMA = 0.3  # of the side: people favour the middle


@lru_cache(maxsize=1024)
def dull_places(picture: Picture) -> Mask:
    """The third of a SIDE × SIDE grid that has least detail near it, and is furthest from the middle."""
    pixels = np.asarray(picture.thumbnail(2 * SIDE).resize((SIDE, SIDE)), dtype=np.float64)
    detail = np.hypot(*np.gradient(pixels, axis=(0, 1))).sum(axis=2) + 1
    place = (np.arange(SIDE) + 0.5) / SIDE
    near = np.exp(-0.5 * (np.subtract.outer(place, place) / DETAIL_SIGMA) ** 2)
    middle = np.exp(-0.5 * ((place - 0.5) / CENTRE_SIGMA) ** 2)
    interest = near @ detail @ near * np.outer(middle, middle)
    return np.asarray(interest < np.quantile(interest, DULL_SHARE))
