"""labelme's JSON: one scene a file, with shapes in place of boxes."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from attention_mnist.turing.fields import FieldError, Stated, attributes_in, box_around, name_in, size_in
from attention_mnist.turing.scenes import Box, Scene, SceneObject


def read_labelme(document: dict[str, Any], path: Path) -> Scene:
    """Shapes with one label and one `group_id` are parts of one object, as they are to labelme."""
    if not isinstance(document["shapes"], list):
        raise FieldError("shapes", "is not a list")
    edges: dict[tuple[str, str], list[float]] = defaultdict(list)
    stated: dict[tuple[str, str], Stated] = defaultdict(list)
    for place, shape in enumerate(document["shapes"]):
        where = f"shapes[{place}]"
        if not isinstance(shape, dict):
            raise FieldError(where, "is not an object")
        group = shape.get("group_id")
        key = name_in(f"{where}.label", shape.get("label")), where if group is None else str(group)
        edges[key] += _box(f"{where}.points", shape)
        for listing in ("flags", "attributes"):
            if isinstance(given := shape.get(listing), dict):
                stated[key] += [(name_in(f"{where}.{listing}", name), value) for name, value in given.items()]
    objects = tuple(
        SceneObject(key[0], box_around("shapes", edges[key]), attributes_in(stated[key])) for key in edges
    )
    width_px, height_px = (size_in(key, document.get(key)) for key in ("imageWidth", "imageHeight"))
    return Scene(
        path.stem, width_px, height_px, objects, frozenset(), str(document.get("imagePath") or ""), path
    )


def _box(field: str, shape: dict[str, Any]) -> Box:
    points = shape.get("points")
    if not isinstance(points, list) or not all(isinstance(each, list) and len(each) == 2 for each in points):
        raise FieldError(field, "must be a list of [x, y]")
    box = box_around(field, [value for point in points for value in point])
    if shape.get("shape_type") != "circle":
        return box
    x, y = map(float, points[0])  # the centre, and then a point on the rim
    radius = math.hypot(box.right - box.left, box.bottom - box.top)
    return Box(x - radius, y - radius, x + radius, y + radius)
