"""Finds the classes and image files in a researcher's folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import class_name, is_plain_text, natural_order, normalised
from attention_mnist.core.stimuli.picture_files import SUFFIXES

MAX_CLASSES = 100
MAX_IMAGES = 100_000
MAX_IMAGE_BYTES = 256 * 2**20
SYSTEM_FILES = ("__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini", "icon\r")


@dataclass(frozen=True)
class ImageFile:
    name: str  # class/file
    label: str
    path: Path


@dataclass(frozen=True)
class FolderFiles:
    classes: tuple[str, ...]
    images: list[ImageFile]
    passed_over: list[str]  # what the researcher may have meant to include


def find_files(folder: Path) -> FolderFiles:
    class_folders = _class_folders(folder)
    passed_over = [path.name for path in _visible(folder) if _is_image(path)]
    images: list[ImageFile] = []
    for label, class_folder in class_folders.items():
        for path in _visible(class_folder):
            name = f"{label}/{normalised(path.name)}"
            if not is_plain_text(name):
                raise UserError(
                    f"The name of {str(path)!r} has a control character or a faulty byte. Rename it."
                )
            if _is_image(path):
                images.append(ImageFile(name, label, path))
            else:
                passed_over.append(name)
        if len(images) > MAX_IMAGES:
            raise UserError(f"{folder} has more than {MAX_IMAGES:,} images. Use a sample of them.")
    originals, copies = _without_copies(images)
    return FolderFiles(tuple(class_folders), originals, passed_over + copies)


def _class_folders(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in _visible(folder):
        if path.is_dir() and found.setdefault(class_name(path.name), path) != path:
            raise UserError(
                f"{folder} has two sub-folders that read as {class_name(path.name)!r}. Merge them."
            )
    if not 2 <= len(found) <= MAX_CLASSES:
        raise UserError(
            f"{folder} needs one sub-folder of images per class, for 2 to {MAX_CLASSES} classes. "
            f"It has {len(found)}."
        )
    return found


def _without_copies(images: list[ImageFile]) -> tuple[list[ImageFile], list[str]]:
    """A copy of a stimulus would show through in its class's mean."""
    by_content: dict[bytes, ImageFile] = {}
    by_name: dict[str, ImageFile] = {}
    copies = []
    for image in images:
        if by_name.setdefault(image.name, image) is not image:
            raise UserError(f"Two files read as {image.name}. Rename one of them.")
        first = by_content.setdefault(_fingerprint(image.path), image)
        if first.label != image.label:
            raise UserError(f"{first.name} and {image.name} are the same file in two classes. Remove one.")
        if first is not image:
            copies.append(f"{image.name} (a copy of {first.name})")
    return list(by_content.values()), copies


def _fingerprint(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size == 0:
        raise UserError(f"{path} is empty or a broken link. Replace or remove it.")
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise UserError(f"{path} is over 256 MB. Save it smaller, or remove it.")
    with path.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def _visible(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if not path.name.startswith("."))
    paths = (path for path in paths if path.name.lower() not in SYSTEM_FILES)
    return sorted(paths, key=lambda path: natural_order(normalised(path.name)))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()
