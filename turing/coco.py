"""COCO JSON: many scenes a file, with CVAT's `attributes` and an optional list of `relations`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import orjson

from attention_mnist.turing.fields import (
    FieldError,
    attributes_in,
    box_in,
    name_in,
    number_in,
    read_bounded,
    size_in,
)
from attention_mnist.turing.scenes import Box, Link, Scene, SceneObject

Entry = dict[str, Any]
T = TypeVar("T")


@dataclass
class _Image:
    file_name: str
    width_px: float
    height_px: float
    objects: list[SceneObject] = field(default_factory=list)
    links: set[Link] = field(default_factory=set)


def read_coco(path: Path) -> list[Scene]:
    try:
        document = orjson.loads(read_bounded(path))
    except ValueError as error:
        raise FieldError("the JSON", f"cannot be read: {error}") from error
    if not isinstance(document, dict):
        raise FieldError("the JSON", "is not an object with images, annotations and categories")
    if "sequences" in document:
        return []  # our own output, saved beside the annotations
    images = _images(document)
    places = _add_objects(document, images)
    if "relations" in document:
        _add_links(document, places)
    return [
        Scene(
            Path(image.file_name).stem or key,
            image.width_px,
            image.height_px,
            tuple(image.objects),
            frozenset(image.links),
            image.file_name,
            path,
        )
        for key, image in images.items()
    ]


def _entries(document: Entry, key: str) -> Iterator[tuple[str, Entry]]:
    if not isinstance(document.get(key), list):
        raise FieldError(key, "is missing or not a list")
    for place, entry in enumerate(document[key]):
        if not isinstance(entry, dict):
            raise FieldError(f"{key}[{place}]", "is not an object")
        yield f"{key}[{place}]", entry


def _id(where: str, entry: Entry, key: str) -> str:
    if (value := entry.get(key)) is None:
        raise FieldError(f"{where}.{key}", "is missing")
    return str(value).removesuffix(".0")


def _register(known: dict[str, T], where: str, entry: Entry, value: T) -> None:
    if (key := _id(where, entry, "id")) in known:
        raise FieldError(f"{where}.id", f"repeats the id {key}")
    known[key] = value


def _look_up(known: dict[str, T], where: str, entry: Entry, key: str) -> T:
    if (wanted := _id(where, entry, key)) not in known:
        raise FieldError(f"{where}.{key}", f"is {wanted[:40]}, an id that the file does not define")
    return known[wanted]


def _images(document: Entry) -> dict[str, _Image]:
    images: dict[str, _Image] = {}
    for where, entry in _entries(document, "images"):
        width_px = size_in(f"{where}.width", entry.get("width"))
        height_px = size_in(f"{where}.height", entry.get("height"))
        _register(images, where, entry, _Image(str(entry.get("file_name") or ""), width_px, height_px))
    return images


def _add_objects(document: Entry, images: dict[str, _Image]) -> dict[str, tuple[_Image, int]]:
    """Returns where each annotation went, if relations will need to know."""
    types: dict[str, str] = {}
    for where, entry in _entries(document, "categories"):
        _register(types, where, entry, name_in(f"{where}.name", entry.get("name")))
    places: dict[str, tuple[_Image, int]] = {}
    for where, entry in _entries(document, "annotations"):
        if entry.get("iscrowd") in (1, "1"):
            continue  # a crowd is no single object
        image = _look_up(images, where, entry, "image_id")
        if document.get("relations"):
            _register(places, where, entry, (image, len(image.objects)))
        type_name = _look_up(types, where, entry, "category_id")
        image.objects.append(SceneObject(type_name, _box(where, entry, image), _attributes(where, entry)))
    return places


def _box(where: str, entry: Entry, image: _Image) -> Box:
    name, given = f"{where}.bbox", entry.get("bbox")
    if not isinstance(given, list) or len(given) != 4:
        raise FieldError(name, "must be [x, y, width, height]")
    x, y, width, height = (number_in(name, value) for value in given)
    return box_in(name, Box(x, y, x + width, y + height), width_px=image.width_px, height_px=image.height_px)


def _attributes(where: str, entry: Entry) -> frozenset[str]:
    name, given = f"{where}.attributes", entry.get("attributes") or {}
    if isinstance(given, list):
        return frozenset(name_in(name, word) for word in given)
    if not isinstance(given, dict):
        raise FieldError(name, "must be a list of names, or an object of names and values")
    return attributes_in([(name_in(name, key), value) for key, value in given.items()])


def _add_links(document: Entry, places: dict[str, tuple[_Image, int]]) -> None:
    for where, entry in _entries(document, "relations"):
        image, first = _look_up(places, where, entry, "subject_id")
        other_image, second = _look_up(places, where, entry, "object_id")
        if other_image is not image or first == second:
            raise FieldError(f"{where}.object_id", "must be another object of the subject's image")
        image.links.add(Link(first, name_in(f"{where}.predicate", entry.get("predicate")), second))
