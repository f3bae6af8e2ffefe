"""Stimuli as picture files, at the size at which they were shown."""

import re
from pathlib import Path

import PIL.Image

from attention_mnist.analysis.sets import SetInfo


def file_stem(name: str) -> str:
    """The part of any name that is safe in a file's name on every system."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60].strip("-")


def save_stimulus(info: SetInfo, stimulus: str, file: str, folder: Path) -> str | None:
    """Returns `file`, which is relative to `folder`, or None if the pixels are not at hand."""
    item, stimulus_set = info.item(stimulus), info.stimulus_set
    if item is None or stimulus_set is None:
        return None
    size = (stimulus_set.board.width_px, stimulus_set.board.height_px)
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(item.image).resize(size, PIL.Image.Resampling.NEAREST).save(
        folder / file, quality=100
    )
    return file
