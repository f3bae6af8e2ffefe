"""Builds the protocol's three sets: digits, upper-case letters and lower-case letters."""

from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.datasets import EMNIST_CREDIT, MNIST_CREDIT, classes_of, load_source
from attention_mnist.core.stimuli.idx import Reader, read_with_torchvision
from attention_mnist.core.stimuli.selection import RULE, rank
from attention_mnist.core.stimuli.stimulus_set import PER_CLASS, RESERVES, Provenance, Role, StimulusSet

MAX_PER_CLASS = 100
PRACTICE_PER_CLASS = 2


def build_standard_set(
    set_name: str,
    root: str | Path | None = None,
    *,
    per_class: int = PER_CLASS,
    seed: int = 0,
    read: Reader = read_with_torchvision,
) -> StimulusSet:
    """`mnist`, `emnist-upper` or `emnist-lower`, from the test part in the torchvision root."""
    classes = classes_of(set_name)
    if not 1 <= per_class <= MAX_PER_CLASS:
        raise UserError(
            f"{set_name} offers 1 to {MAX_PER_CLASS} well-formed images per class, not {per_class}."
        )
    source = load_source(set_name, root, read=read)
    counts: dict[Role, int] = {"stimulus": per_class, "practice": PRACTICE_PER_CLASS, "reserve": RESERVES}
    roles = [role for role, count in counts.items() for _ in range(count)]
    ranked = rank(source, classes, len(roles), seed)
    items = [
        source.item(index, role) for name in classes for index, role in zip(ranked[name], roles, strict=True)
    ]
    if set_name == "mnist":
        provenance = Provenance("MNIST test part", RULE, seed, MNIST_CREDIT)
    else:
        provenance = Provenance("EMNIST byclass test part", RULE, seed, EMNIST_CREDIT)
    return StimulusSet(source.only(classes).board(set_name), tuple(items), provenance)
