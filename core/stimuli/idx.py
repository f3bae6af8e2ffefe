"""The IDX files of MNIST and EMNIST, as they lie in a torchvision root."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.errors import UserError, require_torch

SIDE = 28
Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Part:
    """The training or test part of MNIST, or of one split of EMNIST."""

    split: Literal["mnist", "byclass", "letters"]
    train: bool

    def folder(self, root: Path) -> Path:
        return root / ("MNIST" if self.split == "mnist" else "EMNIST") / "raw"

    def files(self, root: Path) -> tuple[Path, Path]:
        """Images, then labels."""
        if self.split == "mnist":
            prefix = "train" if self.train else "t10k"
        else:
            prefix = f"emnist-{self.split}-{'train' if self.train else 'test'}"
        folder = self.folder(root)
        return folder / f"{prefix}-images-idx3-ubyte", folder / f"{prefix}-labels-idx1-ubyte"


Reader = Callable[[Part, Path], tuple[Bytes, Bytes]]


def read_with_torchvision(part: Part, root: Path) -> tuple[Bytes, Bytes]:
    """Images as stored, and labels. Downloads what is missing."""
    require_torch("Loading MNIST and EMNIST")
    dataset = _torchvision_dataset(part, root)
    return dataset.data.numpy(), dataset.targets.numpy().astype(np.uint8)


def read_from_disk(part: Part, root: Path) -> tuple[Bytes, Bytes]:
    """The same arrays from files that are already there, without torch and without the network."""
    images_file, labels_file = part.files(root)
    if not (images_file.is_file() and labels_file.is_file()):
        raise UserError(
            f"{images_file.name} and {labels_file.name} are not in {images_file.parent}. "
            "Give the folder that holds them with --data, or fetch them with `stimuli download`."
        )
    images = np.fromfile(images_file, dtype=np.uint8, offset=16).reshape(-1, SIDE, SIDE)
    return images, np.fromfile(labels_file, dtype=np.uint8, offset=8)


def _torchvision_dataset(part: Part, root: Path) -> Any:
    from torchvision.datasets import EMNIST, MNIST

    if part.split == "mnist":
        return MNIST(root, train=part.train)
    return EMNIST(root, part.split, train=part.train)
