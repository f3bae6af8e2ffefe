"""Slightly turned, stretched and shifted copies of images, which stand in for more writers."""

import numpy as np
from scipy.ndimage import map_coordinates

from attention_mnist.core.task import Image

STRETCH = 0.08  # standard deviation of each entry of the linear map
SHIFT_CELLS = 0.8


def filled_up(images: Image, count: int, rng: np.random.Generator) -> Image:
    """The images themselves, then distorted copies of them until there are at least `count`."""
    originals = np.arange(max(count - len(images), 0)) % len(images)
    shape = images.shape[1:]
    centre = (np.array(shape)[:, None] - 1) / 2
    linear = np.eye(2) + rng.normal(0, STRETCH, (len(originals), 2, 2))
    shift = rng.normal(0, SHIFT_CELLS, (len(originals), 2, 1))
    sources = linear @ (np.indices(shape).reshape(2, -1) - centre) + centre + shift
    copies = [
        map_coordinates(images[at], source, order=1) for at, source in zip(originals, sources, strict=True)
    ]
    return np.concatenate([images, np.array(copies, dtype=np.uint8).reshape(-1, *shape)])
