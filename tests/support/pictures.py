"""Writes image folders and IDX files for tests."""

import struct

import numpy as np
from PIL import Image, ImageDraw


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
