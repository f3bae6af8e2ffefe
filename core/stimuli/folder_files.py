"""Finds the classes and image files in a researcher's folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import (
    class_name,
    is_plain_text,
    is_visible,
    natural_order,
    normalised,
    some_of,
)
from attention_mnist.core.stimuli.picture_files import SUFFIXES

MAX_CLASSES = 100
MAX_IMAGES = 100_000
MAX_IMAGE_BYTES = 256 * 2**20
_NEED_CONVERTING = (".heic", ".heif", ".avif", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".svg", ".pdf")


@dataclass(frozen=True)
class ImageFile:
    name: str  # class/file, or only the file in a folder without classes
    label: str
    path: Path


@dataclass(frozen=True)
class FolderFiles:
    classes: tuple[str, ...]
    images: list[ImageFile]
    passed_over: list[str]  # what the researcher may have meant to include


def find_files(folder: Path) -> FolderFiles:
    """A folder has its images in a sub-folder for each class, or else directly in it and without classes."""
    class_folders = _class_folders(folder)
    passed_over = [path.name for path in _visible(folder) if class_folders and _is_image(path)]
    images: list[ImageFile] = []
    for label, class_folder in (class_folders or {"": folder}).items():
        for path in _visible(class_folder):
            name = f"{label}/{normalised(path.name)}" if label else normalised(path.name)
            if not is_plain_text(name):
                raise UserError(
                    f"The name of {str(path)!r} has a control character or a faulty byte. Rename it."
                )
            if _is_image(path):
                images.append(ImageFile(name, label, path))
            elif path.suffix.lower() in _NEED_CONVERTING:  # first, since a long list is cut short
                passed_over.insert(0, f"{name} (save it as JPEG or PNG to use it)")
            else:
                passed_over.append(name)
        if len(images) > MAX_IMAGES:
            raise UserError(f"{folder} has more than {MAX_IMAGES:,} images. Use a sample of them.")
    originals, copies = _without_copies(images)
    return FolderFiles(tuple(class_folders), originals, passed_over + copies)


def drawn_lot(seed: int, name: str) -> bytes:
    """A sort key that shuffles. One file more or less changes the order of no others."""
    return hashlib.sha256(f"{seed} {name}".encode()).digest()


def _class_folders(folder: Path) -> dict[str, Path]:
    entries = _visible(folder)
    folders = [path for path in entries if path.is_dir() and not (path / "study.toml").exists()]
    filled = [path for path in folders if any(map(_is_image, _visible(path)))]
    if len(filled) < 2 and any(map(_is_image, entries)):
        return {}
    if not filled:
        held = f"only {some_of([path.name for path in entries], 3)}" if entries else "nothing"
        raise UserError(
            f"{folder} holds {held}. Put PNG or JPEG files directly in it, or in one sub-folder per class."
        )
    found: dict[str, Path] = {}
    for path in folders:
        if found.setdefault(class_name(path.name), path) != path:
            raise UserError(
                f"{folder} has two sub-folders that read as {class_name(path.name)!r}. Merge them."
            )
    if not 2 <= len(found) <= MAX_CLASSES:
        raise UserError(
            f"{folder} needs one sub-folder of images per class, for 2 to {MAX_CLASSES} classes. "
            f"It has {len(found)}. For pictures without classes, give a folder such as {filled[0]}."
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
    paths = (path for path in folder.iterdir() if is_visible(path.name))
    return sorted(paths, key=lambda path: natural_order(normalised(path.name)))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()
