"""Pascal VOC XML: one scene a file, with CVAT's `attributes` and our own `relations`."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from attention_mnist.turing.fields import (
    EXPORT_AS_COCO,
    FieldError,
    Stated,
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
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
# Windows writes more letters under these names than they have. A legible declaration is not in UTF-16.
_REALLY = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949", "utf-16": "utf-8"}


def read_voc(path: Path) -> Scene:
    root = _parsed(read_bounded(path, keep_mark=True).lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag == "annotations":
        raise FieldError("the root element", "is <annotations>, as in CVAT's own format", EXPORT_AS_COCO)
    if root.tag != "annotation":
        remedy = "Export the labels as Pascal VOC or COCO, or move the file out of the folder."
        raise FieldError("the root element", f"is <{root.tag}>, but Pascal VOC has <annotation>", remedy)
    elements = root.findall("object") + root.findall("objects/object")
    is_from_cvat = root.findtext("source/annotation") == "Unknown"
    if root.findtext("segmented") == "1" and (is_from_cvat or not elements):
        raise FieldError(
            "segmented", "is 1: its polygons and masks have no boxes in this file", EXPORT_AS_COCO
        )
    width_px, height_px = (size_in(tag, root.findtext(tag)) for tag in ("size/width", "size/height"))
    objects = tuple(_object(element, f"object[{place}]") for place, element in enumerate(elements, 1))
    image_name = (root.findtext("filename") or "").strip()
    return Scene(path.stem, width_px, height_px, objects, _links(elements), image_name, path)


def _parsed(content: bytes) -> Element:
    """The parser knows no encoding of several bytes a letter but Unicode's, so it is given text."""
    encoding: str = json.detect_encoding(content)  # from a byte order mark, which outranks the declaration
    if declared := _DECLARED_ENCODING.match(content):
        encoding = _REALLY.get(name := declared[1].decode().lower(), name)
    try:
        return ElementTree.fromstring(content.decode(encoding).lstrip())
    except (UnicodeError, LookupError) as error:
        remedy = 'Save it as UTF-8, with encoding="UTF-8" if its first line names one.'
        raise FieldError("the XML", f"is not text in the encoding {encoding}", remedy) from error
    except (ElementTree.ParseError, ValueError) as error:
        remedy = "Correct that place, or save the file again in the labelling tool."
        raise FieldError("the XML", f"cannot be read: {error}", remedy) from error


def _object(element: Element, field: str) -> SceneObject:
    if (edges := element.find("bndbox")) is None:
        raise FieldError(f"{field}/bndbox", "is missing", "For shapes other than boxes, export as COCO.")
    box = Box(*[number_in(f"{field}/bndbox/{edge}", edges.findtext(edge)) for edge in _EDGES])
    stated: Stated = [(flag, element.findtext(flag, "")) for flag in _VISIBLE_FLAGS]
    for listing in element.findall("actions") + element.findall("attributes"):
        for entry in listing:
            if entry.tag == "attribute":
                name = name_in(f"{field}/attributes/attribute/name", entry.findtext("name"))
                stated.append((name, entry.findtext("value", "yes")))
            else:
                stated.append((term(entry.tag), entry.text or ""))
    return SceneObject(
        name_in(f"{field}/name", element.findtext("name")),
        box_in(f"{field}/bndbox", box, stated),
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
