"""Puts a scene's boxes on its picture as a viewer sees it.

Cameras store a picture sideways, with an EXIF orientation that says how to turn it. Some labelling tools obey
that and some do not, and none records which it did.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture_files import Frame
from attention_mnist.turing.scenes import Box, Scene, SceneObject

DrawnOn = Literal["upright", "stored"]

_SLACK = 0.02  # as a share of a length: for rounding when a picture is scaled, and for boxes that stick out


def drawn_on(scene: Scene, frame: Frame) -> DrawnOn | None:
    """None where the stated size and the boxes would suit both, as when the picture is upside down."""
    if scene.is_drawn_upright:
        return "upright"
    upright = frame.width_px, frame.height_px
    if frame.orientation < 5 or _alike(upright, upright[::-1]):
        return None
    if not scene.has_size:
        fits_upright, fits_stored = _holds(scene, upright), _holds(scene, upright[::-1])
        return None if fits_upright == fits_stored else "upright" if fits_upright else "stored"
    is_sideways = _alike((scene.width_px, scene.height_px), upright[::-1])
    return "stored" if is_sideways != has_swapped_size(scene) else "upright"


def has_swapped_size(scene: Scene) -> bool:
    """Some tools draw on the upright picture, and take the size from the file."""
    stated = scene.width_px, scene.height_px
    return scene.has_size and not _holds(scene, stated) and _holds(scene, stated[::-1])


def on_picture(scene: Scene, frame: Frame, drawn: DrawnOn) -> Scene:
    """The scene keeps its own scale, since questions speak of shares of the image."""
    size: tuple[float, float] = frame.width_px, frame.height_px
    if drawn == "stored" and frame.orientation >= 5:
        size = size[::-1]
    if scene.has_size:
        stated = scene.width_px, scene.height_px
        is_swapped = frame.orientation >= 5 and not _alike(stated, size) and _alike(stated[::-1], size)
        size = stated[::-1] if is_swapped else stated
        if is_swapped:
            scene = replace(scene, objects=tuple(_rescaled(scene)))
    if drawn == "upright" or frame.orientation == 1:
        return replace(scene, width_px=size[0], height_px=size[1])

    def turned(items: tuple[SceneObject, ...]) -> tuple[SceneObject, ...]:
        return tuple(each._replace(box=_turned(each.box, size, frame.orientation)) for each in items)

    width_px, height_px = size[::-1] if frame.orientation >= 5 else size
    return replace(
        scene,
        width_px=width_px,
        height_px=height_px,
        objects=turned(scene.objects),
        crowds=turned(scene.crowds),
    )


def check_fit(scene: Scene, frame: Frame) -> None:
    """A scaled copy will do, but not one that was cropped, padded or turned after it was labelled."""
    stated, own = (scene.width_px, scene.height_px), (frame.width_px, frame.height_px)
    is_drawn_at_own_size = not _holds(scene, stated) and _holds(scene, own)
    if is_drawn_at_own_size or not _alike(stated, own):
        raise UserError(
            f"{scene.source}: the size is given as {stated[0]:g}×{stated[1]:g}, but {scene.image} is "
            f"{own[0]}×{own[1]}. Give --images the pictures that were labelled, or correct the size."
        )


def clipped(scene: Scene) -> Scene:
    """With the part of each box that lies on the image."""
    width_px, height_px = scene.width_px, scene.height_px
    edges = [edge for item in scene.objects for edge in item.box]
    if edges and max(edges) < 1.5 < 16 < min(width_px, height_px) and any(edge % 1 for edge in edges):
        raise UserError(
            f"{scene.source}: the boxes of {scene.name} are shares of the image, as in YOLO. "
            "Export them in pixels."
        )
    objects = []
    for place, item in enumerate(scene.objects, 1):
        left, top, right, bottom = item.box
        if left > width_px or top > height_px or right < 0 or bottom < 0:
            field = (
                f"object[{place}]/bndbox" if scene.is_voc else f"box {place} ({item.type}) of {scene.name}"
            )
            raise UserError(
                f"{scene.source}: {field} lies outside the {width_px:g}×{height_px:g} image. "
                "Correct the box or the image's size."
            )
        box = Box(max(left, 0), max(top, 0), min(right, width_px), min(bottom, height_px))
        objects.append(item if box == item.box else item._replace(box=box))
    return replace(scene, objects=tuple(objects))


def _alike(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return math.isclose(one[0] * other[1], one[1] * other[0], rel_tol=_SLACK)


def _holds(scene: Scene, size: tuple[float, float]) -> bool:
    right, bottom = (length * (1 + _SLACK) + 1 for length in size)
    return all(item.box.right <= right and item.box.bottom <= bottom for item in scene.objects)


def _rescaled(scene: Scene) -> Iterator[SceneObject]:
    """From the stated size to the same with width and height exchanged."""
    across = scene.height_px / scene.width_px
    for place, item in enumerate(scene.objects):
        left, top, right, bottom = item.box
        box = Box(left * across, top / across, right * across, bottom / across)
        yield item._replace(box=box) if place in scene.scaled_to_size else item


def _turned(box: Box, stored: tuple[float, float], orientation: int) -> Box:
    left, top, right, bottom = box
    if orientation in (2, 3, 7, 8):
        left, right = stored[0] - right, stored[0] - left
    if orientation in (3, 4, 6, 7):
        top, bottom = stored[1] - bottom, stored[1] - top
    return Box(top, left, bottom, right) if orientation >= 5 else Box(left, top, right, bottom)
