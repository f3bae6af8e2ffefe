"""What a model may learn from, and where what it has learnt is kept."""

import hashlib
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from attention_mnist.analysis import paper
from attention_mnist.analysis.models.partitions import Partition, partition
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import cache_folder, data_root
from attention_mnist.core.stimuli.datasets import CLASSES, Characters, load_characters
from attention_mnist.core.stimuli.idx import read_or_download
from attention_mnist.core.stimuli.published import published_set
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, Item, StimulusSet
from attention_mnist.core.task import Board, Rules

if TYPE_CHECKING:
    from attention_mnist.analysis.dataset import Dataset

ProgressBar = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


@contextmanager
def no_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    yield lambda done, total: None


@contextmanager
def cached_arrays(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            yield arrays
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is damaged. Delete it to train afresh.") from error


def published_digits(data: str | Path | None) -> Path | None:
    """The authors' digit file, if it lies in the data folder."""
    file = data_root(data) / "AttentionMNIST" / paper.SETS["mnist"].file
    return file if file.is_file() else None


@dataclass(frozen=True, eq=False)
class Training:
    """The circumstances under which a model is prepared for one stimulus set."""

    stimulus_set: StimulusSet
    rules: Rules
    evaluated: tuple[Item, ...] = ()  # further images to keep out, such as those of a set's older versions
    data: str | Path | None = None
    seed: int = 0
    steps: int | None = None  # of a network's training; None is the model's own default
    progress: ProgressBar = no_progress
    texts: Mapping[str, str] = field(default_factory=dict)  # a study's own wording, by key
    imitated: "str | Path | Dataset | None" = None  # the people whom `humanlike` learns from

    @property
    def board(self) -> Board:
        return self.stimulus_set.board

    @property
    def is_standard(self) -> bool:
        return CLASSES.get(self.board.name) == self.board.classes and self.board.class_means.shape[1:] == (
            25,
            27,
        )

    @cached_property
    def images(self) -> Characters:
        """The images to learn from. None of them is a stimulus."""
        if self.board.is_picture:
            raise UserError(
                f"{self.board.name} is a set of full-size pictures, which has no images for learn(). "
                "Train the model beforehand, and leave that method out."
            )
        return self.part("training") if self.is_standard else self._spare_images()

    def part(self, wanted: Partition) -> Characters:
        if not self.is_standard:
            raise UserError(
                f"Only MNIST and EMNIST have {wanted} images; {self.board.name} is a set of your own."
            )
        everything = load_characters(self.board.name, self.data, read=read_or_download)
        return partition(everything.without(self._kept_out()), wanted)

    def cache_file(self, model: str, suffix: str, *details: object) -> Path:
        """Named after the training images, so that weights which have seen a stimulus are never used."""
        digest = hashlib.sha256(
            repr((self.seed, self.board.classes, self.images.images.shape, details)).encode()
        )
        digest.update(self.images.images.tobytes() + self.images.labels.astype("<i8").tobytes())
        return cache_folder() / "models" / f"{model}-{digest.hexdigest()[:16]}{suffix}"

    def _kept_out(self) -> list[Item]:
        """With the shipped and the published digits always among them, one training serves both."""
        items = [*self.stimulus_set.items, *self.evaluated]
        if self.board.name == "mnist":
            items += StimulusSet.load(SHIPPED_DIGITS).items
            if published := published_digits(self.data):
                items += published_set(published, self.data).items
        return items

    def _spare_images(self) -> Characters:
        """All that a set of one's own offers: its class means, reserves and practice images."""
        board = self.board
        means = np.rint(board.class_means).astype(np.uint8)
        shown = {item.image.tobytes() for item in (*self.stimulus_set.stimuli, *self.evaluated)}
        spare = [
            Item(f"mean-{name}", name, "reserve", mean)
            for name, mean in zip(board.classes, means, strict=True)
        ]
        spare += [item for item in self.stimulus_set.items if item.role in ("reserve", "practice")]
        spare = [item for item in spare if item.image.tobytes() not in shown]
        if lacking := set(board.classes) - {item.label for item in spare}:
            raise UserError(
                f"Class {min(lacking)!r} of {board.name} has no image besides its stimuli to learn from. "
                "Add images and build the set again."
            )
        return Characters(
            board.classes,
            np.stack([item.image for item in spare]),
            np.array([board.classes.index(item.label) for item in spare]),
            np.array([item.name for item in spare]),
            np.zeros(len(spare), dtype=np.bool_),
        )
