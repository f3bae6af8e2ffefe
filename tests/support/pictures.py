"""Writes image folders and IDX files for tests."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageDraw

from attention_mnist.core.stimuli.picture import Picture, _Cache
from attention_mnist.core.stimuli.picture_set import picture_set
from attention_mnist.core.stimuli.stimulus_set import PictureItem, Provenance


def idx_bytes(array):
    array = np.asarray(array, dtype=np.uint8)
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def write_idx(part, root, images, labels):
    for file, array in zip(part.files(root), (images, labels), strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(idx_bytes(array))


def drawing(class_number, variant, size=(120, 90)):
    """A black polygon on white, with three corners for the first class, four for the next and so on."""
    picture = Image.new("L", size, 255)
    circle = (size[0] / 2 + variant % 7 - 3, size[1] / 2, min(size) / 3 + variant // 7)
    pen = ImageDraw.Draw(picture)
    pen.regular_polygon(
        circle, 3 + class_number, rotation=variant * 3, outline=0, width=max(2, min(size) // 15)
    )
    return picture


def write_class_folders(folder, classes, count=6, size=(120, 90)):
    for class_number, label in enumerate(classes):
        (folder / label).mkdir(parents=True)
        for variant in range(count):
            drawing(class_number, variant, size).save(folder / label / f"{variant}.png")
    return folder


def photograph(seed, size=(160, 120)):
    """Patches of colour with some grain, as RGB values. Each seed gives another."""
    rng = np.random.default_rng(seed)
    patches = Image.fromarray(rng.integers(20, 236, (6, 8, 3), dtype=np.uint8))
    smooth = np.asarray(patches.resize(size, Image.Resampling.BILINEAR))
    return (smooth + rng.integers(-20, 21, smooth.shape)).astype(np.uint8)


def write_photographs(folder, count=4, classes=(), sizes=((160, 120),), suffix="png"):
    """`count` files in the folder itself, or in a sub-folder for each class."""
    for number, label in enumerate(label for label in classes or [""] for _ in range(count)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(photograph(number, sizes[number % len(sizes)]))
        picture.save(folder / label / f"{number}.{suffix}")
    return folder


def photo_set(count=4, classes=(), sizes=((160, 120), (100, 140)), name="photos", seed=0):
    """`count` stimuli, in each class if there are any, and one for practice. A size is (width, height)."""
    labels = [label for label in classes or [""] for _ in range(count)]
    items = [
        PictureItem(
            f"{label}/{number}.png".lstrip("/"),
            label,
            "practice" if number == len(labels) else "stimulus",
            Picture.from_pixels(photograph([seed, number], sizes[number % len(sizes)])),
        )
        for number, label in enumerate([*labels, labels[0]])
    ]
    return picture_set(name, items, Provenance("Made for a test", "All of them.", seed, ""), classes=classes)


@pytest.fixture
def no_picture_cache(monkeypatch):
    """Every look at a picture reads it from where it is kept."""
    monkeypatch.setattr("attention_mnist.core.stimuli.picture.MOST_CACHE_BYTES", 0)
    monkeypatch.setattr("attention_mnist.core.stimuli.picture._CACHE", _Cache())


FREE_VIEWING = {"background": "blur", "aperture": "round", "glimpses": "vanish", "response": "none"}


def picture_study(make_study, *, classes=(), task=None, stimulus_set=None, **settings):
    """An open study: free viewing with 12 clicks, or with `classes` recognition on a blur."""
    rules = ({"background": "blur", "aperture": "round"} if classes else FREE_VIEWING) | (task or {})
    return make_study(stimulus_set=stimulus_set or photo_set(classes=classes), task=rules, **settings)
