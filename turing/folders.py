"""Finding annotations and images on disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture_files import SUFFIXES as IMAGE_SUFFIXES
from attention_mnist.core.stimuli.picture_files import read_picture as read_image
from attention_mnist.turing.coco import read_coco
from attention_mnist.turing.fields import FieldError
from attention_mnist.turing.images import ImageIndex, files_under
from attention_mnist.turing.scenes import MAX_OBJECTS, Scene
from attention_mnist.turing.voc import read_voc

__all__ = ["IMAGE_SUFFIXES", "Pixels", "files_under", "find_images", "read_image", "read_scenes"]

Pixels = NDArray[np.uint8]  # row × col × (red, green, blue)

_READERS = {".xml": read_voc, ".json": read_coco}


def read_scenes(folder: Path) -> list[Scene]:
    """Every scene in a folder of Pascal VOC XML or COCO JSON files, or in one such file."""
    scenes = []
    for path in files_under(folder, _READERS):
        try:
            scenes += _READERS[path.suffix.lower()](path)
        except FieldError as error:
            raise UserError(f"{path}: {error}.") from error
    if not scenes:
        raise UserError(f"{folder} holds no scenes. Give a folder of Pascal VOC .xml or COCO .json files.")
    if crowded := next((scene for scene in scenes if len(scene.objects) > MAX_OBJECTS), None):
        raise UserError(f"{crowded.source}: scene {crowded.name} has more than {MAX_OBJECTS} objects.")
    return scenes


def find_images(scenes: Sequence[Scene], folder: Path) -> list[Path | None]:
    return list(map(ImageIndex.around(folder, scenes).of_scene, scenes))
