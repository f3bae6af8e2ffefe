"""Makes a set of full-size pictures, of any number, in little memory."""

import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.stimulus_set import PictureItem, Provenance, StimulusSet, usual_size
from attention_mnist.core.task import Board

MEAN_PX = 16  # so coarse that a class of one picture shows no more than a blur of it
_IN_MEMORY_BYTES = 16 * 2**20


def picture_set(
    name: str,
    items: Iterable[PictureItem],
    provenance: Provenance,
    *,
    classes: Sequence[str] = (),
    scratch: Path | None = None,
) -> StimulusSet:
    """Give the items one at a time: their pictures wait in a nameless file in the folder `scratch`."""
    spool = _Spool(scratch)
    kept = tuple(replace(item, picture=spool.keep(item.picture)) for item in items)
    if not kept:
        raise UserError(f"The set {name} has no pictures.")
    if twice := [each for each, count in Counter(item.name for item in kept).items() if count > 1]:
        raise UserError(f"Two pictures of {name} are called {twice[0]!r}. Rename one of them.")
    members = [
        [item for item in kept if item.label == label and item.role != "practice"] for label in classes
    ]
    means = np.array([_mean(each) for each in members], dtype=np.float32).reshape(-1, MEAN_PX, MEAN_PX, 3)
    board = Board(name, tuple(classes), means, tuple(map(len, members)), 1, usual_size(kept))
    return StimulusSet(board, kept, provenance)


def _mean(items: list[PictureItem]) -> NDArray[np.float64]:
    total = np.zeros((MEAN_PX, MEAN_PX, 3))
    for item in items:
        total += np.asarray(
            item.picture.thumbnail(8 * MEAN_PX).resize(total.shape[:2], Pillow.Resampling.BOX)
        )
    return total / max(len(items), 1)


class _Spool:
    def __init__(self, folder: Path | None) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder) if folder else None)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, picture: Picture) -> Picture:
        content = picture.content()
        with self._lock:
            start = self._file.seek(0, 2)
            self._file.write(content)
        return replace(picture, content=partial(self._read, start, len(content)))

    def _read(self, start: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
