"""The images that a published AttentionMNIST file refers to."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text
from attention_mnist.core.stimuli.datasets import CLASSES, Characters, load_letters_split, load_source
from attention_mnist.core.stimuli.idx import Reader, read_from_disk
from attention_mnist.core.stimuli.standard import build_standard_set
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, Item, Provenance, StimulusSet

PAPER_CREDIT = "Chosen by M. Baruah, B. Banerjee, A. Nagar and R. Marois, Scientific Reports 13, 3305 (2023)."
STIMULUS_NAME = re.compile(r"[0-9]{1,9}_([0-9]{1,9})")


def published_set(
    file: str | Path, root: str | Path | None = None, *, read: Reader = read_from_disk
) -> StimulusSet:
    """The set of exactly a published file's images, each named by its `Stimuli` value.

    By default this needs no torch and downloads nothing; `read=read_or_download` fetches what is missing.
    """
    return set_of_published(read_published_labels(Path(file)), root, read=read)


def set_of_published(
    labels: Mapping[str, str], root: str | Path | None = None, *, read: Reader = read_from_disk
) -> StimulusSet:
    """As `published_set`, from the `Label` of each `Stimuli` value."""
    set_name = set_name_of(labels)
    source = (
        load_source("mnist", root, read=read) if set_name == "mnist" else load_letters_split(root, read=read)
    )
    stimuli = [
        _item(name, labels[name], source) for name in sorted(labels, key=lambda name: (labels[name], name))
    ]
    # The files say nothing of means or practice, so these are the standard set's.
    standard = (
        StimulusSet.load(SHIPPED_DIGITS)
        if set_name == "mnist"
        else build_standard_set(set_name, root, read=read)
    )
    shown = {item.image.tobytes() for item in stimuli}
    practice = [item for item in standard.with_role("practice") if item.image.tobytes() not in shown]
    provenance = Provenance(
        source="MNIST" if set_name == "mnist" else "EMNIST letters split",
        rule="Exactly the images of a published AttentionMNIST file.",
        seed=standard.provenance.seed,
        credit=f"{standard.provenance.credit} {PAPER_CREDIT}",
    )
    return StimulusSet(standard.board, (*stimuli, *practice), provenance)


def read_published_labels(file: Path) -> dict[str, str]:
    """The `Label` of each `Stimuli` value in a published file."""
    try:
        pairs = {
            (str(each["Stimuli"]).strip(), str(each["Label"]).strip()) for each in json.loads(read_text(file))
        }
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{file} is not valid JSON ({error}). Give a published file such as mnist.json."
        ) from error
    except (KeyError, TypeError) as error:
        raise UserError(
            f"{file} is not an AttentionMNIST file: it must list responses, each with Stimuli and Label."
        ) from error
    labels: dict[str, str] = {}
    for name, label in sorted(pairs):
        if labels.setdefault(name, label) != label:
            raise UserError(f"{file} gives stimulus {name} two labels, {labels[name]!r} and {label!r}.")
    return labels


def set_name_of(labels: Mapping[str, str]) -> str:
    """Which of the three sets these labels belong to."""
    if not labels:
        raise UserError("The published file holds no responses.")
    found = set(labels.values())
    for set_name, classes in CLASSES.items():
        if found <= set(classes):
            return set_name
    raise UserError(
        "A published file's labels are all digits, all upper-case or all lower-case letters, "
        f"but this one has {', '.join(sorted(found)[:62])}."
    )


def _item(name: str, label: str, source: Characters) -> Item:
    match = STIMULUS_NAME.fullmatch(name)
    if not match or not 1 <= int(match[1]) <= len(source):
        raise UserError(f"Stimulus {name!r} is not NN_INDEX with an INDEX from 1 to {len(source):,}.")
    found = source.item(int(match[1]) - 1, "stimulus")
    if found.label != label.lower():
        raise UserError(
            f"Stimulus {name} is labelled {label!r}, but image {match[1]} of the data is {found.label!r}. "
            "Check that the file and the data folder are unchanged."
        )
    return Item(name, label, "stimulus", found.image)
