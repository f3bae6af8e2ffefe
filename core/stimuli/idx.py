"""The IDX files of MNIST and EMNIST, as they lie in a torchvision root."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.errors import UserError, require_torch
from attention_mnist.core.stimuli.download import fetch_emnist, fetch_mnist

SIDE = 28
_MOST_IMAGES = 1_000_000  # EMNIST's largest part has 697,932
Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Part:
    """The training or test part of MNIST, or of one split of EMNIST."""

    split: Literal["mnist", "byclass", "letters"]
    train: bool

    @property
    def source(self) -> str:
        return "MNIST" if self.split == "mnist" else "EMNIST"

    def files(self, root: Path) -> tuple[Path, Path]:
        """Images, then labels."""
        if self.split == "mnist":
            prefix = "train" if self.train else "t10k"
        else:
            prefix = f"emnist-{self.split}-{'train' if self.train else 'test'}"
        folder = root / self.source / "raw"
        return folder / f"{prefix}-images-idx3-ubyte", folder / f"{prefix}-labels-idx1-ubyte"

    def missing(self, root: Path) -> list[Path]:
        return [file for file in self.files(root) if not file.is_file()]


MNIST_PARTS = (Part("mnist", train=True), Part("mnist", train=False))
BYCLASS_TEST = Part("byclass", train=False)
LETTERS_PARTS = (Part("letters", train=True), Part("letters", train=False))
PARTS_OF_SOURCE = {"mnist": MNIST_PARTS, "emnist": (BYCLASS_TEST, *LETTERS_PARTS)}

Reader = Callable[[Part, Path], tuple[Bytes, Bytes]]


def read_with_torchvision(part: Part, root: Path) -> tuple[Bytes, Bytes]:
    """Images as stored, and labels. Downloads what is missing."""
    require_torch(f"Loading {part.source}")
    from torchvision.datasets import EMNIST, MNIST

    _fetch(MNIST_PARTS if part in MNIST_PARTS else (part,), root)  # torchvision wants MNIST whole
    _check_whole(*part.files(root))
    dataset = MNIST(root, part.train) if part.split == "mnist" else EMNIST(root, part.split, train=part.train)
    return dataset.data.numpy(), dataset.targets.numpy().astype(np.uint8)


def read_from_disk(part: Part, root: Path) -> tuple[Bytes, Bytes]:
    """The same arrays from files that are already there, without torch and without the network."""
    if missing := part.missing(root):
        raise UserError(
            f"{missing[0]} is missing. Give the folder that holds {part.source}/raw with --data, "
            f"or run `attention-mnist stimuli download {part.source.lower()}`."
        )
    images_file, labels_file = part.files(root)
    _check_whole(images_file, labels_file)
    images = np.fromfile(images_file, dtype=np.uint8, offset=16).reshape(-1, SIDE, SIDE)
    return images, np.fromfile(labels_file, dtype=np.uint8, offset=8)


def read_or_download(part: Part, root: Path) -> tuple[Bytes, Bytes]:
    """Needs torch only if the files have to be fetched."""
    return (read_with_torchvision if part.missing(root) else read_from_disk)(part, root)


def download(source: str, root: Path) -> None:
    """Fetches the files of "mnist" or "emnist" that this package uses and the root lacks."""
    _fetch(PARTS_OF_SOURCE[source], root)


def _fetch(parts: tuple[Part, ...], root: Path) -> None:
    for part in parts:
        fetch = fetch_mnist if part in MNIST_PARTS else fetch_emnist
        for file in part.missing(root):
            fetch(file)


def _check_whole(images_file: Path, labels_file: Path) -> None:
    count = min(max(labels_file.stat().st_size - 8, 1), _MOST_IMAGES)
    for file, header, size in (
        (labels_file, struct.pack(">2I", 0x801, count), count),
        (images_file, struct.pack(">4I", 0x803, count, SIDE, SIDE), count * SIDE * SIDE),
    ):
        with file.open("rb") as opened:
            if opened.read(len(header)) != header or file.stat().st_size != len(header) + size:
                raise UserError(
                    f"{file} is cut short or is another file. Delete it, and it is fetched again."
                )
