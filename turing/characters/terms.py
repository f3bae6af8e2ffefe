"""The vocabulary of character scenes."""

from collections.abc import Sequence

from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.turing.fields import term
from attention_mnist.turing.scenes import Scene, stated_attributes, stated_relations, stated_types
from attention_mnist.turing.suggest import BOX_RELATIONS
from attention_mnist.turing.vocabulary import Attribute, Group, ObjectType, Relation, Vocabulary

CLASS = "class="
_MOST_CLASSES = 300  # that get an attribute of their own

_TRAITS = {
    "even": Attribute(group="class", says="is even"),
    "odd": Attribute(group="class", says="is odd"),
    "below_five": Attribute(group="class", says="is less than 5"),
    "five_or_more": Attribute(group="class", says="is at least 5"),
    "vowel": Attribute(group="class", says="is a vowel"),
    "a_to_m": Attribute(group="class", says="is one of the letters A to M"),
    "n_to_z": Attribute(group="class", says="is one of the letters N to Z"),
    "loop": Attribute(group="class", says="has a closed loop"),
    "slant=leaning": Attribute(group="slant", says="leans to the right"),
    "slant=upright": Attribute(group="slant", says="stands upright"),
    "stroke=bold": Attribute(group="stroke", says="has thick strokes"),
    "stroke=thin": Attribute(group="stroke", says="has thin strokes"),
}
_TALL = Attribute(group="size", measure="height", above=0.25, says="is taller than a quarter of the image")

_RELATIONS = {
    "taller_than": BOX_RELATIONS["taller_than"].model_copy(update={"group": "size"}),
    "left_of": BOX_RELATIONS["left_of"].model_copy(update={"group": "position"}),
    "same_row": Relation(
        group="position", geometry="level_with", ordered=False, says="is in the same row as"
    ),
    "next_to": Relation(group="position", ordered=False, says="is the next character to either side of"),
    "touches": Relation(group="position", ordered=False, says="hides part of, or is partly hidden by,"),
    "occludes": Relation(group="position", says="hides part of"),
    "same_class": Relation(group="class", ordered=False, says="is the same character as"),
}


def class_attributes(label: str) -> frozenset[str]:
    names = [term(CLASS + label)]
    if len(label) == 1 and label.isdecimal():
        names += ["odd" if int(label) % 2 else "even", "below_five" if int(label) < 5 else "five_or_more"]
    elif len(label) == 1 and label.isascii() and label.isalpha():
        names += ["a_to_m" if label.lower() <= "m" else "n_to_z", *["vowel"] * (label.lower() in "aeiou")]
    return frozenset(names)


def character_vocabulary(sets: Sequence[StimulusSet], training: Sequence[Scene]) -> Vocabulary:
    """Leaves out whatever no training scene shows."""
    shown = stated_attributes(training) | stated_relations(training)
    types = stated_types(training)
    classes = sorted(name for name in shown if name.startswith(CLASS))[:_MOST_CLASSES]
    attributes = {name: entry for name, entry in _TRAITS.items() if name in shown} | {"tall": _TALL}
    attributes |= {name: Attribute(group="class", says=f"reads “{name[len(CLASS) :]}”") for name in classes}
    nouns = [_noun(each.board.classes) for each in sets]
    return Vocabulary(
        types={
            each.name: ObjectType(noun=noun if nouns.count(noun) == 1 else f"{each.name} {noun}")
            for each, noun in zip(sets, nouns, strict=True)
            if term(each.name) in types
        },
        groups={name: Group(uses_place=False) for name in ("class", "slant", "stroke")},
        attributes=attributes,
        relations={name: entry for name, entry in _RELATIONS.items() if entry.geometry or name in shown},
    )


def _noun(classes: Sequence[str]) -> str:
    for noun, test in (
        ("digit", str.isdecimal),
        ("capital letter", str.isupper),
        ("small letter", str.islower),
    ):
        if all(len(label) == 1 and test(label) for label in classes):
            return noun
    return "character"
