"""The vocabulary for a folder of training scenes: declared, or else drawn from the annotations."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.turing.facts import boxes_of
from attention_mnist.turing.geometry import MEASURES
from attention_mnist.turing.scenes import Scene, stated_attributes, stated_relations, stated_types
from attention_mnist.turing.vocabulary import FILE_NAME, Attribute, ObjectType, Relation, Vocabulary

_MOST_STATED = 100  # attributes or relations; the commonest are kept

# Name, measure, whether it lies above or below, the quantile that sets the threshold, and the wording.
_BOX_ATTRIBUTES = (
    ("tall", "height", "above", 0.5, "is taller than {:.0%} of the image"),
    ("very_tall", "height", "above", 0.75, "is taller than {:.0%} of the image"),
    ("short", "height", "below", 0.25, "is shorter than {:.0%} of the image"),
    ("wide", "width", "above", 0.65, "is wider than {:.0%} of the image"),
    ("narrow", "width", "below", 0.35, "is narrower than {:.0%} of the image"),
    ("broad", "aspect", "above", 0.5, "is more than {:g} times as wide as it is tall"),
    ("slim", "aspect", "below", 0.3, "is less than {:g} times as wide as it is tall"),
    ("low", "bottom", "above", 0.6, "reaches more than {:.0%} of the way down the image"),
    ("high", "bottom", "below", 0.4, "ends less than {:.0%} of the way down the image"),
)
_SHAPES = {"above": "is wider than it is tall", "below": "is taller than it is wide"}  # at an aspect of 1

BOX_RELATIONS = {
    "left_of": Relation(group="box", geometry="left_of", says="is centred to the left of"),
    "lower_than": Relation(group="box", geometry="lower_than", says="reaches lower than"),
    "taller_than": Relation(group="box", geometry="taller_than", says="is taller than"),
    "wider_than": Relation(group="box", geometry="wider_than", says="is wider than"),
    "overlaps": Relation(group="box", geometry="overlaps", ordered=False, says="has a box that overlaps"),
    "near": Relation(
        group="box", geometry="near", ordered=False, says="is, by the wider of the two, within one width of"
    ),
}


def vocabulary_for(scenes: Sequence[Scene], folder: Path, declared: Path | None = None) -> Vocabulary:
    path = declared or folder / FILE_NAME
    if declared is None and not path.is_file():
        return suggest_vocabulary(scenes)
    vocabulary = Vocabulary.load(path)
    _check_stated(vocabulary, scenes, path)
    return vocabulary


def suggest_vocabulary(scenes: Sequence[Scene]) -> Vocabulary:
    """Whatever the files state, and from box geometry what they do not."""
    types = sorted(stated_types(scenes))
    if not types:
        raise UserError("The training scenes have no objects, so there is nothing to ask about.")
    return Vocabulary(
        types={name: ObjectType() for name in types},
        attributes=_box_attributes(scenes) | _stated_attributes(scenes),
        relations=BOX_RELATIONS | _stated_relations(scenes),
    )


def _box_attributes(scenes: Sequence[Scene]) -> dict[str, Attribute]:
    boxes, attributes = boxes_of(scenes), {}
    for name, measure, side, quantile, says in _BOX_ATTRIBUTES:
        threshold = round(
            float(np.quantile(MEASURES[measure](boxes), quantile)), 1 if measure == "aspect" else 2
        )
        wording = _SHAPES[side] if measure == "aspect" and threshold == 1 else says.format(threshold)
        entry = {"group": "box", "measure": measure, side: threshold, "says": wording}
        attributes[name] = Attribute.model_validate(entry)
    return attributes


def _stated_attributes(scenes: Sequence[Scene]) -> dict[str, Attribute]:
    """In one group with the geometry, because nothing says that they are independent of it."""
    counts: Counter[str] = Counter()
    types = defaultdict(set)
    for item in (item for scene in scenes for item in scene.objects):
        for name in item.attributes:
            counts[name] += 1
            types[name].add(item.type)
    return {name: Attribute(group="box", types=tuple(sorted(types[name]))) for name in _commonest(counts)}


def _stated_relations(scenes: Sequence[Scene]) -> dict[str, Relation]:
    counts = Counter(link.relation for scene in scenes for link in scene.links)
    one_way = {
        link.relation
        for scene in scenes
        for link in scene.links
        if (link.second, link.relation, link.first) not in scene.links
    }
    relations = {}
    for name in _commonest(counts):
        usual = BOX_RELATIONS.get(name, Relation(group="box", ordered=name in one_way))
        says = f"is related by “{name.replace('_', ' ')}” to"
        relations[name] = Relation(group="box", ordered=usual.ordered, says=says)
    return relations


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda name: (-counts[name], name))[:_MOST_STATED]


def _check_stated(vocabulary: Vocabulary, scenes: Sequence[Scene], path: Path) -> None:
    """A misspelt name would otherwise be false of every object, and never asked."""
    for section, names, stated in (
        ("types", list(vocabulary.types), stated_types(scenes)),
        ("attributes", vocabulary.annotated_attributes, stated_attributes(scenes)),
        ("relations", vocabulary.annotated_relations, stated_relations(scenes)),
    ):
        if missing := [name for name in names if name not in stated]:
            hint = suggestion(missing[0], sorted(stated)[:_MOST_STATED]) if stated else "Remove it."
            raise UserError(f"{path}: {section}.{missing[0]} occurs in no training scene. {hint}")
