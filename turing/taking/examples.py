"""Chooses the training objects that best show what a term means: one of which it is true, and one not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from attention_mnist.turing.facts import Facts
from attention_mnist.turing.geometry import COMPARISONS, MEASURES, Flags, Indices, Numbers
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.vocabulary import Vocabulary

_MOST_PAIRS = 300_000


class Example(NamedTuple):
    scene: int  # its place among those given
    objects: tuple[int, ...]  # their places in the scene
    truth: bool


class Examples:
    def __init__(self, scenes: Sequence[Scene], vocabulary: Vocabulary) -> None:
        pairs_so_far = np.cumsum([len(scene.objects) ** 2 for scene in scenes])
        self._facts = facts = Facts(scenes[: 1 + int((pairs_so_far < _MOST_PAIRS).sum())], vocabulary)
        self._scene_of = np.repeat(np.arange(len(facts.counts)), facts.counts)
        self._first, self._second = facts.pairs()
        self._types = np.select(
            [facts.of_type(name) for name in vocabulary.types], range(len(vocabulary.types)), -1
        )
        boxes = facts.boxes
        overlapping = COMPARISONS["overlaps"](boxes.take(self._first), boxes.take(self._second))
        margins = [boxes.left, boxes.top, boxes.image_width - boxes.right, boxes.image_height - boxes.bottom]
        # Lower is plainer: clear of other objects and of the edge, and then somewhat larger than usual.
        self._clutter: Numbers = np.where(np.min(margins, axis=0) < 2, 2.0, 0.0)
        self._clutter += np.bincount(self._first[overlapping], minlength=len(self._types))
        for kind in np.unique(self._types):
            alike = self._types == kind
            self._clutter[alike] += abs(_ranks((boxes.width * boxes.height)[alike]) - 0.75) / 4

    def of(self, table: str, name: str) -> list[Example]:
        """Fewer than two where the training scenes have none to show."""
        if table == "relations":
            return self._of_relation(name)
        if table == "types":
            return [self._example([each], True) for each in _best(self._facts.of_type(name), self._clutter)]
        return self._of_attribute(name)

    def _of_attribute(self, name: str) -> list[Example]:
        has, attribute = self._facts.having(name), self._facts.vocabulary.attributes[name]
        allowed = [self._facts.of_type(each) for each in attribute.types]
        fits = np.any(allowed, axis=0) if allowed else self._types >= 0
        # Of the type that has most to show on both sides, so that the two differ in little else.
        kinds = np.unique(self._types[fits])
        alike = self._types == max(kinds, key=lambda kind: _balance(has[self._types == kind]), default=-1)
        found = []
        for truth in (True, False):
            side = fits & (has == truth)
            side, cost = side & alike if (side & alike).any() else side, self._clutter.copy()
            if attribute.measure:  # neither a borderline case nor a freak
                values = MEASURES[attribute.measure](self._facts.boxes)[side]
                limits = [each for each in (attribute.above, attribute.below) if each is not None]
                margins = np.min([abs(values - limit) for limit in limits], axis=0)
                cost[side] += 4 * abs(_ranks(margins) - 0.85)
            found += [self._example([each], truth) for each in _best(side, cost)]
        return found

    def _of_relation(self, name: str) -> list[Example]:
        first, second, boxes = self._first, self._second, self._facts.boxes
        relation, names = self._facts.vocabulary.relations[name], list(self._facts.vocabulary.types)
        joins = np.array([[relation.joins(one, other) for other in names] for one in names])
        fits = (np.minimum(self._types[first], self._types[second]) >= 0) & joins[
            self._types[first], self._types[second]
        ]
        holds = self._facts.related(name, first, second)
        across = (boxes.left + boxes.right)[first] - (boxes.left + boxes.right)[second]
        down = (boxes.top + boxes.bottom)[first] - (boxes.top + boxes.bottom)[second]
        cost = self._clutter[first] + self._clutter[second]
        # Close together, but side by side, so that it is plain which number is whose.
        cost += 2 * np.hypot(across, down) / boxes.image_width[first]
        cost += 3 * (abs(across) < 0.6 * (boxes.width[first] + boxes.width[second]))
        if relation.geometry:
            cost += 10 * self._is_borderline(relation.geometry)
        return [
            self._example([first[each], second[each]], truth)
            for truth in (True, False)
            for each in _best(fits & (holds == truth), cost)
        ]

    def _is_borderline(self, geometry: str) -> Flags:
        """For each pair: moving or resizing the first box by a quarter would change the truth."""
        one, other = self._facts.boxes.take(self._first), self._facts.boxes.take(self._second)
        holds = COMPARISONS[geometry]
        changed = [
            one._replace(
                left=one.left + start * one.width,
                top=one.top + start * one.height,
                right=one.right + end * one.width,
                bottom=one.bottom + end * one.height,
            )
            for start, end in ((0.25, 0.25), (-0.25, -0.25), (0.125, -0.125), (-0.125, 0.125))
        ]
        flips: Flags = np.any([holds(each, other) != holds(one, other) for each in changed], axis=0)
        return flips

    def _example(self, objects: Sequence[int], truth: bool) -> Example:
        self._clutter[list(objects)] += 0.1  # so that the next example shows another, if one is as plain
        scene = int(self._scene_of[objects[0]])
        return Example(scene, tuple(int(each - self._facts.starts[scene]) for each in objects), truth)


def _best(among: Flags, cost: Numbers) -> list[int]:
    places: Indices = among.nonzero()[0]
    return [int(places[cost[places].argmin()])] if len(places) else []


def _ranks(values: Numbers) -> Numbers:
    """From 0 to 1."""
    return values.argsort(kind="stable").argsort() / max(len(values) - 1, 1)


def _balance(has: Flags) -> int:
    return int(min(has.sum(), (~has).sum()))
