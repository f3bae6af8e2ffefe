"""Builds the protocol's three sets: digits, upper-case letters and lower-case letters."""

from pathlib import Path

from attention_mnist.core.stimuli.datasets import EMNIST_CREDIT, MNIST_CREDIT, classes_of, load_source
from attention_mnist.core.stimuli.idx import Reader, read_with_torchvision
from attention_mnist.core.stimuli.selection import RULE, rank
from attention_mnist.core.stimuli.stimulus_set import Provenance, Role, StimulusSet


def build_standard_set(
    set_name: str,
    root: str | Path | None = None,
    *,
    per_class: int = 15,
    seed: int = 0,
    read: Reader = read_with_torchvision,
) -> StimulusSet:
    classes = classes_of(set_name)
    source = load_source(set_name, root, read=read)
    roles: list[Role] = ["stimulus"]
    roles = roles * per_class + ["practice"] * 2 + ["reserve"] * 15
    ranked = rank(source, classes, len(roles), seed)
    items = tuple(
        source.item(index, role) for name in classes for index, role in zip(ranked[name], roles, strict=True)
    )
    credit = MNIST_CREDIT if set_name == "mnist" else EMNIST_CREDIT
    return StimulusSet(
        source.only(classes).board(set_name), items, Provenance("MNIST test part", RULE, seed, credit)
    )
