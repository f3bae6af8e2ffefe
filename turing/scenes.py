"""Annotated scenes, whatever file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

MAX_OBJECTS = 1000  # in one scene; pairs grow with the square


class Box(NamedTuple):
    """Edges in pixels, from the image's top left corner."""

    left: float
    top: float
    right: float
    bottom: float


class SceneObject(NamedTuple):
    type: str
    box: Box
    attributes: frozenset[str] = frozenset()


class Link(NamedTuple):
    """A relation that an annotation states, between two places in the scene's list of objects."""

    first: int
    relation: str
    second: int


@dataclass(frozen=True, slots=True)
class Scene:
    name: str
    width_px: float
    height_px: float
    objects: tuple[SceneObject, ...]
    links: frozenset[Link] = frozenset()
    image_name: str = ""  # as the annotation spells it
    source: Path | None = None  # the annotation's file
    image: Path | None = None  # if it was found
    crowds: tuple[SceneObject, ...] = ()  # areas with many objects of a type, which nobody labelled singly
    is_drawn_upright: bool = False  # known from the tool, whatever size it states
    scaled_to_size: frozenset[int] = frozenset()  # objects that the tool scaled to that size, even if wrong

    @property
    def has_size(self) -> bool:
        return self.width_px > 0 and self.height_px > 0

    @property
    def is_voc(self) -> bool:
        return self.source is not None and self.source.suffix.lower() == ".xml"

    @property
    def outline(self) -> list[tuple[str, tuple[int, ...], list[str]]]:
        """What two exports of one annotation share, whatever their order and rounding."""
        return sorted(
            (item.type, tuple(map(round, item.box)), sorted(item.attributes)) for item in self.objects
        )


def stated_types(scenes: Sequence[Scene]) -> set[str]:
    return {item.type for scene in scenes for item in scene.objects}


def stated_attributes(scenes: Sequence[Scene]) -> set[str]:
    return {name for scene in scenes for item in scene.objects for name in item.attributes}


def stated_relations(scenes: Sequence[Scene]) -> set[str]:
    return {link.relation for scene in scenes for link in scene.links}
