"""Finding annotations and images on disk."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from attention_mnist.core.errors import UserError
from attention_mnist.turing.coco import read_coco
from attention_mnist.turing.fields import FieldError
from attention_mnist.turing.scenes import MAX_OBJECTS, Scene
from attention_mnist.turing.voc import read_voc

Pixels = NDArray[np.uint8]  # row × col × (red, green, blue)

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_READERS = {".xml": read_voc, ".json": read_coco}
_USUAL_IMAGE_FOLDERS = ("JPEGImages", "images")


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth and in a fixed order, without hidden files such as the `._` copies of macOS."""
    if not folder.exists():
        raise UserError(f"There is no folder {folder}.")
    if folder.is_file():
        return [folder] if folder.suffix.lower() in suffixes else []
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        wanted = (name for name in names if name[name.rfind(".") :].lower() in suffixes)
        base = Path(parent)
        found += [base / name for name in sorted(wanted) if not name.startswith(".")]
    return found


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
    """Each scene's image: under the folder, or in a `JPEGImages` or `images` folder beside it."""
    root = (folder.parent if folder.is_file() else folder).resolve()
    beside = [root.parent / name for name in _USUAL_IMAGE_FOLDERS if (root.parent / name).is_dir()]
    by_stem = defaultdict(list)
    for place in dict.fromkeys([root, *beside]):
        for path in files_under(place, IMAGE_SUFFIXES):
            by_stem[path.stem].append(path)
    return [_image_of(scene, by_stem) for scene in scenes]


def _image_of(scene: Scene, by_stem: dict[str, list[Path]]) -> Path | None:
    stated = PureWindowsPath(scene.image_name)  # splits at either kind of slash
    found = by_stem.get(scene.name) or by_stem.get(stated.stem) or []
    if len(found) < 2 or scene.source is None:
        return found[0] if found else None
    source = scene.source.resolve()

    def closeness(path: Path) -> tuple[int, bool, bool]:
        shared_folders = len(Path(os.path.commonpath([path, source])).parts)
        return shared_folders, path.parts[-len(stated.parts) :] == stated.parts, "Segment" not in str(path)

    best, runner_up = sorted(found, key=closeness, reverse=True)[:2]
    if closeness(best) == closeness(runner_up):
        raise UserError(f"Scene {scene.name} could be {best} or {runner_up}. Name the folder with --images.")
    return best


def read_image(path: Path) -> Pixels:
    try:
        with Image.open(path) as image:
            return np.array((ImageOps.exif_transpose(image) or image).convert("RGB"))
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise UserError(f"Cannot read the image {path}: {error}") from error
