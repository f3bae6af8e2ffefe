"""Ranks the images of each class, so that the first are both clear and varied.

An image's margin is its distance to the nearest other class over that to its own. The rank adds up its
places by margin, nearness to its class and sharpness, and by likeness to a copybook form where EMNIST's
labels cannot teach the case. Unclean images come last. The paper says only that its images were well formed.
"""

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.copybook import STROKES, drawn_forms
from attention_mnist.core.stimuli.datasets import Characters
from attention_mnist.core.stimuli.shape import Shapes, shapes_of, squared_distances
from attention_mnist.core.task import Image, Mask
from attention_mnist.core.wording import counted

RULE = (
    "Cleanly written test images that a nearest-neighbour classifier gets right by the widest margin, "
    "in the copybook form of their case, spread for variety."
)
EXAMPLES_PER_CLASS = 400
CANDIDATES_PER_CLASS = 1000
NEIGHBOURS = 20
SHORTLIST = 40
LONGLIST = 150
SAFE_MARGIN = 2.25
DOTTED = ("i", "j")

Indices = NDArray[np.intp]
Scores = NDArray[np.float64]


def rank(source: Characters, classes: tuple[str, ...], count: int, seed: int) -> dict[str, Indices]:
    """For each class, the positions in `source` of its best `count` test images, best first.

    The classifier knows every class of `source`, so give it both cases of the letters.
    """
    order = np.random.RandomState(seed).permutation(len(source))  # the one stream that numpy keeps frozen
    members = {name: order[source.labels[order] == label] for label, name in enumerate(source.classes)}
    for name, each in members.items():
        if (found := source.is_test[each].sum()) < count:
            has, needed = counted(found, "test image"), counted(count, "is", "are")
            raise UserError(f"The data has only {has} of {name!r}, and {needed} needed.")
    examples = {name: shapes_of(source.images[each[:EXAMPLES_PER_CLASS]]) for name, each in members.items()}
    ranked = {}
    for name in classes:
        candidates = members[name][source.is_test[members[name]]][:CANDIDATES_PER_CLASS]
        ranked[name] = candidates[_rank_class(source.images[candidates], name, classes, examples)[:count]]
    return ranked


def _rank_class(images: Image, name: str, classes: tuple[str, ...], examples: dict[str, Shapes]) -> Indices:
    shapes = shapes_of(images)
    own = _distance_to_nearest(shapes, examples[name], skip=1)  # the nearest may be the image itself
    rivals = {other: _distance_to_nearest(shapes, each) for other, each in examples.items() if other != name}
    margin = np.min(list(rivals.values()), axis=0) / own
    margin_in_set = np.min([rivals[other] for other in classes if other != name], axis=0) / own
    places = 2 * _places(-margin) + _places(-margin_in_set) + _places(own) + _places(-_sharpness(images))
    if name in STROKES:
        places = places + _copybook_places(shapes, name)
    is_clean = _is_in_one_piece(images, name) & _has_usual_ink(
        images, np.argsort(places, kind="stable")[:LONGLIST]
    )
    best = np.lexsort((places, ~is_clean))
    place = np.arange(len(best))
    is_listed = (place < SHORTLIST) | ((place < LONGLIST) & is_clean[best] & (margin[best] >= SAFE_MARGIN))
    listed = best[is_listed]
    return np.concatenate([listed[_spread(shapes[listed])], best[~is_listed]])


def _distance_to_nearest(shapes: Shapes, examples: Shapes, skip: int = 0) -> Scores:
    nearest = np.sort(squared_distances(shapes, examples), axis=1)[:, skip : skip + NEIGHBOURS]
    total: Scores = nearest.sum(axis=1, dtype=np.float64) + 1
    return total


def _copybook_places(shapes: Shapes, letter: str) -> Indices:
    """Favours images that are near the letter's drawn form and, above all, far from the other case's."""

    def distance_to(form: str) -> Scores:
        nearest: Shapes = squared_distances(shapes, shapes_of(drawn_forms(form))).min(axis=1)
        return nearest.astype(np.float64) + 1

    own = distance_to(letter)
    if letter.swapcase() not in STROKES:
        return 5 * _places(own)
    return 5 * _places(own) + 20 * _places(own / distance_to(letter.swapcase()))


def _is_in_one_piece(images: Image, name: str) -> Mask:
    """No specks, and no gaps in the strong ink. A dotted letter has its dot."""
    from scipy import ndimage  # slow to import, and only a build needs it

    pieces = 2 if name in DOTTED else 1
    touching = np.ones((3, 3))
    return np.array(
        [all(ndimage.label(image >= level, touching)[1] == pieces for level in (32, 160)) for image in images]
    )


def _has_usual_ink(images: Image, good: Indices) -> Mask:
    """Neither as faint as the faintest tenth of the good images nor as blotted as their heaviest tenth."""
    ink = images.sum(axis=(1, 2), dtype=np.int64)
    usual = np.sort(ink[good])[len(good) // 10 : len(good) - len(good) // 10]
    is_usual: Mask = (ink >= usual[0]) & (ink <= usual[-1])
    return is_usual


def _sharpness(images: Image) -> Scores:
    """Strong ink as a share of all ink. Characters that were written small come out blurred."""
    share: Scores = (images >= 160).sum(axis=(1, 2)) / ((images >= 16).sum(axis=(1, 2)) + 1)
    return share


def _places(scores: Scores) -> Indices:
    """Each score's place in rising order, from 0."""
    return np.argsort(np.argsort(scores, kind="stable"))


def _spread(shapes: Shapes) -> Indices:
    """Starts with the best, then always takes the least like those taken, with a bias to the better."""
    distances = squared_distances(shapes, shapes).astype(np.int64) + 1
    bias = np.arange(len(shapes), 0, -1) + len(shapes) // 2
    order, gap = [0], distances[0].copy()
    while len(order) < len(shapes):
        gap[order] = 0
        order.append(int(np.argmax(gap * bias)))
        gap = np.minimum(gap, distances[order[-1]])
    return np.array(order)
