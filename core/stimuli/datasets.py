"""MNIST and EMNIST as the task shows them: upright, cropped, labelled and named."""

import string
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.files import data_root
from attention_mnist.core.stimuli.idx import (
    BYCLASS_TEST,
    LETTERS_PARTS,
    MNIST_PARTS,
    Part,
    Reader,
    read_with_torchvision,
)
from attention_mnist.core.stimuli.stimulus_set import Item, Role
from attention_mnist.core.task import Board, Image, Mask

CLASSES = {
    "mnist": tuple(string.digits),
    "emnist-upper": tuple(string.ascii_uppercase),
    "emnist-lower": tuple(string.ascii_lowercase),
}
BYCLASS_CLASSES = tuple(string.digits + string.ascii_uppercase + string.ascii_lowercase)
MNIST_CREDIT = "MNIST: Y. LeCun, C. Cortes and C. Burges; CC BY-SA 3.0."
EMNIST_CREDIT = (
    "EMNIST: G. Cohen, S. Afshar, J. Tapson and A. van Schaik (2017), from NIST Special Database 19."
)
# By credit, since that is what a set's file holds, and a set of one's own may be called mnist.
_LICENCES = {
    MNIST_CREDIT: "CC BY-SA 3.0",
    EMNIST_CREDIT: "NIST's terms for Special Database 19, https://www.nist.gov/srd/nist-special-database-19",
}


def known_licence(credit: str) -> str:
    """That of the images with this credit. Empty unless they come from MNIST or EMNIST."""
    return "; ".join(licence for known, licence in _LICENCES.items() if known in credit)


@dataclass(frozen=True, eq=False)
class Characters:
    """Labelled images. The arrays run in step, one entry per image."""

    classes: tuple[str, ...]
    images: Image  # image × row × col
    labels: NDArray[np.intp]  # positions in `classes`
    names: NDArray[np.str_]  # what the image is called as an item of a set
    is_test: Mask  # false for the source's training part

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Mask | NDArray[np.intp]) -> "Characters":
        return Characters(
            self.classes, self.images[chosen], self.labels[chosen], self.names[chosen], self.is_test[chosen]
        )

    def only(self, classes: tuple[str, ...]) -> "Characters":
        """The images of these classes, with labels that count from the first of them."""
        relabel = np.array([classes.index(name) if name in classes else -1 for name in self.classes])
        kept = self.take(relabel[self.labels] >= 0)
        return replace(kept, classes=classes, labels=relabel[kept.labels])

    def without_names(self, names: Collection[str]) -> "Characters":
        return self.take(~np.isin(self.names, list(names)))

    def without(self, items: Iterable[Item]) -> "Characters":
        """Leaves out these items by their pixels, so also under a published file's names for them."""
        unwanted = {item.image.tobytes() for item in items}
        return self.take(np.array([image.tobytes() not in unwanted for image in self.images], dtype=np.bool_))

    def item(self, index: int, role: Role) -> Item:
        return Item(str(self.names[index]), self.classes[self.labels[index]], role, self.images[index].copy())

    def board(self, name: str, cell_px: int = 10) -> Board:
        """The class means. Sums are whole numbers, so every machine gets the same bits."""
        labels = range(len(self.classes))
        counts = np.bincount(self.labels, minlength=len(labels))
        sums = np.stack([self.images[self.labels == label].sum(axis=0, dtype=np.int64) for label in labels])
        means = (sums / counts[:, None, None]).astype(np.float32)
        return Board(name, self.classes, means, tuple(counts.tolist()), cell_px)


def classes_of(set_name: str) -> tuple[str, ...]:
    if set_name not in CLASSES:
        raise UserError(f"{set_name!r} is not a set of MNIST or EMNIST. {suggestion(set_name, CLASSES)}")
    return CLASSES[set_name]


def load_characters(
    set_name: str, root: str | Path | None = None, *, read: Reader = read_with_torchvision
) -> Characters:
    """Every image behind a set: all 70,000 of `mnist`, or one case of EMNIST's byclass test part.

    Pass `read=read_from_disk` to do without torch.
    """
    classes = classes_of(set_name)
    return load_source(set_name, root, read=read).only(classes)


def load_source(
    set_name: str, root: str | Path | None = None, *, read: Reader = read_with_torchvision
) -> Characters:
    """As `load_characters`, but a set of letters comes with both cases."""
    if classes_of(set_name) == CLASSES["mnist"]:
        return _load("mnist", MNIST_PARTS, CLASSES["mnist"], root, read)
    byclass = _load("byclass-test", (BYCLASS_TEST,), BYCLASS_CLASSES, root, read)
    return byclass.only(CLASSES["emnist-upper"] + CLASSES["emnist-lower"])


def load_letters_split(root: str | Path | None = None, *, read: Reader = read_with_torchvision) -> Characters:
    """EMNIST's `letters` split, which the published files index. It merges the cases and counts from 1."""
    return _load("letters", LETTERS_PARTS, ("", *string.ascii_lowercase), root, read)


def crop(upright: Image) -> Image:
    """The 25 rows and 27 columns that the task shows of 28×28 images."""
    return upright[..., 2:27, 1:28]


def _load(
    prefix: str, parts: tuple[Part, ...], classes: tuple[str, ...], root: str | Path | None, read: Reader
) -> Characters:
    images, labels, is_test = [], [], []
    for part in parts:
        stored, part_labels = read(part, data_root(root))
        if part_labels.max() >= len(classes):
            raise UserError(f"{part.files(data_root(root))[1]} holds another data set's labels. Delete it.")
        images.append(crop(stored if part.split == "mnist" else stored.transpose(0, 2, 1)))
        labels.append(part_labels.astype(np.intp))
        is_test.append(np.full(len(part_labels), not part.train))
    # Numbers count from 1 through the parts in turn, as in the published files.
    names = np.array([f"{prefix}-{number}" for number in range(1, sum(map(len, labels)) + 1)])
    upright = np.ascontiguousarray(np.concatenate(images))
    return Characters(classes, upright, np.concatenate(labels), names, np.concatenate(is_test))
