"""What is true of the objects of some scenes, in a vocabulary's terms."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from attention_mnist.turing.geometry import COMPARISONS, MEASURES, Boxes, Flags, Indices
from attention_mnist.turing.questions import Question
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.vocabulary import Vocabulary

_PAIRS_AT_ONCE = 250_000


def boxes_of(scenes: Sequence[Scene]) -> Boxes:
    rows = [(*item.box, scene.width_px, scene.height_px) for scene in scenes for item in scene.objects]
    return Boxes(*np.array(rows, dtype=np.float64).reshape(-1, 6).T.copy())


class Facts:
    """Objects are numbered from 0, through all scenes in order."""

    def __init__(self, scenes: Sequence[Scene], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.scenes = scenes
        self.counts = np.array([len(scene.objects) for scene in scenes], dtype=np.intp)
        self.starts = np.cumsum(self.counts) - self.counts
        self.boxes = boxes_of(scenes)
        self._objects = [item for scene in scenes for item in scene.objects]
        self._types = np.array([item.type for item in self._objects], dtype=np.str_)

    def of_type(self, type_name: str) -> Flags:
        found: Flags = self._types == type_name
        return found

    def having(self, name: str) -> Flags:
        attribute = self.vocabulary.attributes[name]
        if not attribute.measure:
            return np.array([name in item.attributes for item in self._objects], dtype=np.bool_)
        values = MEASURES[attribute.measure](self.boxes)
        above = -np.inf if attribute.above is None else attribute.above
        below = np.inf if attribute.below is None else attribute.below
        return (values > above) & (values < below)

    def related(self, name: str, first: Indices, second: Indices) -> Flags:
        holds = self._related_in_order(name, first, second)
        if self.vocabulary.relations[name].ordered:
            return holds
        return holds | self._related_in_order(name, second, first)

    def pairs(self) -> tuple[Indices, Indices]:
        """Every ordered pair of two objects in one scene."""
        partners = np.repeat(self.counts, self.counts)
        first = np.repeat(np.arange(len(partners)), partners)
        second = np.arange(len(first)) - self._row_shifts[first]
        return first[first != second], second[first != second]

    def _related_in_order(self, name: str, first: Indices, second: Indices) -> Flags:
        if geometry := self.vocabulary.relations[name].geometry:
            holds = np.empty(len(first), dtype=np.bool_)
            for start in range(0, len(first), _PAIRS_AT_ONCE):
                part = slice(start, start + _PAIRS_AT_ONCE)
                holds[part] = COMPARISONS[geometry](
                    self.boxes.take(first[part]), self.boxes.take(second[part])
                )
            return holds
        stated = np.zeros(int(self.counts @ self.counts), dtype=np.bool_)
        stated[self._stated_cells.get(name, [])] = True
        return np.take(stated, self._row_shifts[first] + second)

    @cached_property
    def _row_shifts(self) -> Indices:
        """Each scene has a square of cells, with a row for each object. A pair's cell is shift + second."""
        lengths = np.repeat(self.counts, self.counts)
        shifts: Indices = np.cumsum(lengths) - lengths - np.repeat(self.starts, self.counts)
        return shifts

    @cached_property
    def _stated_cells(self) -> dict[str, list[int]]:
        cells, shifts = defaultdict(list), self._row_shifts.tolist()
        for start, scene in zip(self.starts.tolist(), self.scenes, strict=True):
            for first, name, second in scene.links:
                cells[name].append(shifts[start + first] + start + second)
        return cells


class AnnotationOperator:
    """Answers one scene's questions, in order, from its annotation."""

    def __init__(self, scene: Scene, vocabulary: Vocabulary) -> None:
        self.facts = Facts([scene], vocabulary)
        self.instantiated: list[int] = []
        self._crowds = Facts([replace(scene, objects=scene.crowds)], vocabulary) if scene.crowds else None

    def is_ambiguous(self, question: Question) -> bool:
        """Where a crowd of the type stands, the annotation does not say what can be seen."""
        if not (self._crowds and question.region):
            return False
        return bool(
            (self._crowds.of_type(question.type) & self._crowds.boxes.partly_in(question.region)).any()
        )

    def answer(self, question: Question) -> bool:
        if question.region is not None:
            found = self.matching(question)
            if question.kind == "existence":
                return bool(found)
            if len(found) == 1:
                self.instantiated += found
            return len(found) == 1
        return self.holds(question, [self.instantiated[number - 1] for number in question.objects])

    def matching(self, question: Question) -> list[int]:
        """The objects that an existence or uniqueness question is about."""
        assert question.region is not None
        fits = self.facts.of_type(question.type) & self.facts.boxes.partly_in(question.region)
        for name in question.attributes:
            fits &= self.facts.having(name)
        return [index for index in fits.nonzero()[0].tolist() if index not in self.instantiated]

    def holds(self, question: Question, objects: Sequence[int]) -> bool:
        """The answer to an attribute or relation question, were it about these objects."""
        if question.kind == "relation":
            return bool(
                self.facts.related(question.relation, np.array(objects[:1]), np.array(objects[1:]))[0]
            )
        has = [self.facts.having(name)[objects[0]] for name in question.attributes]
        return any(has) if question.join == "or" else all(has)
