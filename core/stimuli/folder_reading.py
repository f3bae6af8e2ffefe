"""Reads a folder's files on several threads, and names all the faulty ones at once."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.folder_files import ImageFile
from attention_mnist.core.stimuli.names import some_of
from attention_mnist.core.stimuli.picture import OVERSIZED
from attention_mnist.core.stimuli.picture_files import UnreadablePicture, quiet_pillow

BATCH = 16
Read = TypeVar("Read")


class FolderReader:
    def __init__(self, total: int, progress: Callable[[int, int], None]) -> None:
        self._done, self._total, self._progress = 0, total, progress
        self._faults: list[str] = []

    def each(
        self, files: Sequence[ImageFile], read: Callable[[Path], Read]
    ) -> Iterator[tuple[ImageFile, Read]]:
        """The readable files in their order. The others are kept for `require_no_faults`."""

        def attempt(file: ImageFile) -> Read | None:
            try:
                return read(file.path)
            except UnreadablePicture as error:
                self._faults.append(f"{file.name} {error.fault}")
                return None

        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            for start in range(0, len(files), BATCH):
                batch = files[start : start + BATCH]
                with quiet_pillow():
                    results = list(pool.map(attempt, batch))
                yield from (
                    (file, each) for file, each in zip(batch, results, strict=True) if each is not None
                )
                self._done += len(batch)
                self._progress(self._done, self._total)

    def require_no_faults(self) -> None:
        if self._faults:
            is_large = any(OVERSIZED in fault for fault in self._faults)
            raise UserError(
                f"{some_of(sorted(self._faults), 10, '; ')}. Replace or remove, then build again."
                + (" `--max-px 1920` scales large pictures down." if is_large else "")
            )
