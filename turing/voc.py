"""Pascal VOC XML: one scene a file, with CVAT's `attributes` and our own `relations`."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from attention_mnist.turing.fields import (
    FieldError,
    attributes_in,
    box_in,
    name_in,
    number_in,
    read_bounded,
    size_in,
    term,
)
from attention_mnist.turing.scenes import Box, Link, Scene, SceneObject

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_VISIBLE_FLAGS = ("pose", "truncated", "occluded")


def read_voc(path: Path) -> list[Scene]:
    try:
        root = ElementTree.fromstring(read_bounded(path).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FieldError("the XML", f"cannot be read: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise FieldError("the root element", f"is <{root.tag}>, but Pascal VOC has <annotation>")
    size = _child(root, "size", "size")
    width_px = size_in("size/width", size.findtext("width"))
    height_px = size_in("size/height", size.findtext("height"))
    elements = root.findall("object")
    objects = tuple(
        _object(element, f"object[{place}]", width_px, height_px) for place, element in enumerate(elements, 1)
    )
    image_name = (root.findtext("filename") or "").strip()
    return [Scene(path.stem, width_px, height_px, objects, _links(elements), image_name, path)]


def _child(parent: Element, tag: str, field: str) -> Element:
    if (found := parent.find(tag)) is None:
        raise FieldError(field, "is missing")
    return found


def _object(element: Element, field: str, width_px: float, height_px: float) -> SceneObject:
    edges = _child(element, "bndbox", f"{field}/bndbox")
    box = Box(*[number_in(f"{field}/bndbox/{edge}", edges.findtext(edge)) for edge in _EDGES])
    stated: list[tuple[str, object]] = [(flag, element.findtext(flag, "")) for flag in _VISIBLE_FLAGS]
    for listing in element.findall("actions") + element.findall("attributes"):
        for entry in listing:
            if entry.tag == "attribute":
                name = name_in(f"{field}/attributes/attribute/name", entry.findtext("name"))
                stated.append((name, entry.findtext("value", "yes")))
            else:
                stated.append((term(entry.tag), entry.text or ""))
    return SceneObject(
        name_in(f"{field}/name", element.findtext("name")),
        box_in(f"{field}/bndbox", box, width_px=width_px, height_px=height_px),
        attributes_in(stated),
    )


def _links(elements: list[Element]) -> frozenset[Link]:
    links = set()
    for first, element in enumerate(elements):
        for entry in (entry for listing in element.findall("relations") for entry in listing):
            field = f"object[{first + 1}]/relations/relation"
            target = number_in(f"{field}/target", entry.findtext("target"))
            if not target.is_integer() or not 1 <= target <= len(elements) or target == first + 1:
                raise FieldError(
                    f"{field}/target", f"is {target:g}, but must be another object's place, from 1"
                )
            links.add(Link(first, name_in(f"{field}/name", entry.findtext("name")), int(target) - 1))
    return frozenset(links)


def write_voc(scene: Scene, path: Path, *, source: str, glyphs: Sequence[str]) -> None:
    root = Element("annotation")
    _add(root, filename=scene.image_name)
    _add(SubElement(root, "source"), database=source)
    _add(SubElement(root, "size"), width=f"{scene.width_px:g}", height=f"{scene.height_px:g}", depth="3")
    for place, item in enumerate(scene.objects):
        element = SubElement(root, "object")
        _add(element, name=item.type, glyph=glyphs[place])
        _add(SubElement(element, "bndbox"), **{tag: f"{item.box[at]:g}" for at, tag in enumerate(_EDGES)})
        attributes, relations = SubElement(element, "attributes"), SubElement(element, "relations")
        for name in sorted(item.attributes):
            _add(SubElement(attributes, "attribute"), name=name, value="yes")
        for link in sorted(link for link in scene.links if link.first == place):
            _add(SubElement(relations, "relation"), name=link.relation, target=str(link.second + 1))
    ElementTree.indent(root)
    path.write_text(ElementTree.tostring(root, encoding="unicode") + "\n", encoding="utf-8")


def _add(parent: Element, /, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text
