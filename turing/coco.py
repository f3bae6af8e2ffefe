"""COCO JSON: many scenes a file, with CVAT's `attributes` and an optional list of `relations`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

from attention_mnist.turing.fields import (
    FieldError,
    Stated,
    attributes_in,
    box_around,
    box_in,
    name_in,
    number_in,
    size_in,
)
from attention_mnist.turing.images import stated_path
from attention_mnist.turing.scenes import Box, Link, Scene, SceneObject

Entry = dict[str, Any]
T = TypeVar("T")

_MARKED = (1, "1", "true", "True")


class Coverage(IntEnum):
    """How much of its images' objects a file describes."""

    NONE = 0  # captions, tags, backgrounds or a bare list of images
    KEYPOINTS = 1
    PANOPTIC = 2
    ALL = 3


@dataclass
class _Image:
    file_name: str
    width_px: float
    height_px: float
    objects: list[SceneObject] = field(default_factory=list)
    crowds: list[SceneObject] = field(default_factory=list)
    links: set[Link] = field(default_factory=set)
    polygons: set[int] = field(default_factory=set)  # places in `objects`


def coverage_of(document: Entry, path: Path) -> Coverage:
    if path.name.startswith(("stuff_", "captions_", "image_info_")) or "annotations" not in document:
        return Coverage.NONE
    keys = {key for _, entry in _entries(document, "annotations") for key in entry}
    if "segments_info" in keys or path.name.startswith("panoptic_"):
        return Coverage.PANOPTIC
    if not keys & {"bbox", "segmentation", "keypoints"} and (keys or path.name.startswith("labels_")):
        return Coverage.NONE
    has_keypoints = "keypoints" in keys or "keypoints" in path.name
    return Coverage.KEYPOINTS if has_keypoints and not path.name.startswith("instances") else Coverage.ALL


def read_coco(document: Entry, path: Path) -> list[Scene]:
    images = _images(document)
    places = _add_objects(document, images)
    if "relations" in document:
        _add_links(document, places)
    # It shows a picture upright, but states the size as stored, and scales polygons (not boxes) to that.
    is_label_studio = (
        isinstance(info := document.get("info"), dict) and info.get("contributor") == "Label Studio"
    )
    return [
        Scene(
            stated_path(image.file_name).stem or key,
            image.width_px,
            image.height_px,
            tuple(image.objects),
            frozenset(image.links),
            image.file_name,
            path,
            crowds=tuple(image.crowds),
            is_drawn_upright=is_label_studio,
            scaled_to_size=frozenset(image.polygons if is_label_studio else ()),
        )
        for key, image in images.items()
    ]


def _entries(document: Entry, key: str, within: str = "") -> Iterator[tuple[str, Entry]]:
    if not isinstance(document.get(key), list):
        raise FieldError(within + key, "is missing or not a list")
    for place, entry in enumerate(document[key]):
        if not isinstance(entry, dict):
            raise FieldError(f"{within}{key}[{place}]", "is not an object")
        yield f"{within}{key}[{place}]", entry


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
    types: dict[str, str | None] = {}
    has_things = any(entry.get("isthing") for _, entry in _entries(document, "categories"))
    for where, entry in _entries(document, "categories"):
        is_stuff = has_things and entry.get("isthing") == 0  # such as sky, which cannot be counted
        _register(types, where, entry, None if is_stuff else name_in(f"{where}.name", entry.get("name")))
    places: dict[str, tuple[_Image, int]] = {}
    for image, where, entry in _shapes(document, images):
        if (type_name := _look_up(types, where, entry, "category_id")) is None:
            continue
        stated = _stated(where, entry)
        item = SceneObject(type_name, _box(where, entry, stated), attributes_in(stated))
        if _is_crowd(entry, item):
            image.crowds.append(item)
            continue
        if document.get("relations"):
            _register(places, where, entry, (image, len(image.objects)))
        if entry.get("segmentation"):
            image.polygons.add(len(image.objects))
        image.objects.append(item)
    return places


def _shapes(document: Entry, images: dict[str, _Image]) -> Iterator[tuple[_Image, str, Entry]]:
    """A panoptic annotation is of a whole image, and lists its segments."""
    for where, entry in _entries(document, "annotations"):
        image = _look_up(images, where, entry, "image_id")
        shapes = (
            _entries(entry, "segments_info", f"{where}.") if "segments_info" in entry else [(where, entry)]
        )
        yield from ((image, *shape) for shape in shapes)


def _is_crowd(entry: Entry, item: SceneObject) -> bool:
    """CVAT, which gives each annotation `attributes`, sets `iscrowd` on every object that is a mask."""
    is_cvat_mask = isinstance(entry.get("segmentation"), dict) and isinstance(entry.get("attributes"), dict)
    return "is_crowd" in item.attributes or (entry.get("iscrowd") in _MARKED and not is_cvat_mask)


def _box(where: str, entry: Entry, stated: Stated) -> Box:
    name, given, outline = f"{where}.bbox", entry.get("bbox"), entry.get("segmentation")
    polygons = [each for each in outline if isinstance(each, list)] if isinstance(outline, list) else []
    if not given and polygons:
        return box_around(f"{where}.segmentation", [value for polygon in polygons for value in polygon])
    if not isinstance(given, list) or len(given) != 4:
        raise FieldError(name, "must be [x, y, width, height]")
    x, y, width, height = (number_in(name, value) for value in given)
    # The box round a mask or a slanting outline has been turned already.
    is_traced = isinstance(outline, dict) or any(len(set(map(str, each[::2]))) > 2 for each in polygons[:1])
    return box_in(name, Box(x, y, x + width, y + height), [] if is_traced else stated)


def _stated(where: str, entry: Entry) -> Stated:
    name, given = f"{where}.attributes", entry.get("attributes") or {}
    if isinstance(given, list):
        return [(name_in(name, word), True) for word in given]
    if not isinstance(given, dict):
        raise FieldError(name, "must be a list of names, or an object of names and values")
    return [(name_in(name, key), value) for key, value in given.items()]


def _add_links(document: Entry, places: dict[str, tuple[_Image, int]]) -> None:
    for where, entry in _entries(document, "relations"):
        image, first = _look_up(places, where, entry, "subject_id")
        other_image, second = _look_up(places, where, entry, "object_id")
        if other_image is not image or first == second:
            raise FieldError(f"{where}.object_id", "must be another object of the subject's image")
        image.links.add(Link(first, name_in(f"{where}.predicate", entry.get("predicate")), second))
