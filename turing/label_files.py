"""Reads every annotation file of a folder, as the labelling tool left it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from attention_mnist.core.errors import UserError
from attention_mnist.turing.coco import Coverage, coverage_of, read_coco
from attention_mnist.turing.fields import EXPORT_AS_COCO, FieldError, read_bounded
from attention_mnist.turing.images import files_under, stated_path
from attention_mnist.turing.labelme import read_labelme
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.taking.takers import SUFFIX as TAKERS_SUFFIX
from attention_mnist.turing.voc import read_voc

_NOT_LABELS = "Move it out of the folder, or name the one file to read."
_YOLO = "YOLO's .txt files are not read. Export the labels as Pascal VOC or COCO."
_HINTS = {".zip": "Unpack the archive first.", ".gz": "Unpack the archive first.", ".txt": _YOLO}


class LabelFiles(NamedTuple):
    scenes: list[Scene]  # with sizes and boxes as stated
    passed_over: list[Path]


def read_label_files(folder: Path) -> LabelFiles:
    files = {}
    for path in files_under(folder, (".xml", ".json")):
        if any(name.endswith(TAKERS_SUFFIX) for name in path.parts[len(folder.parts) : -1]):
            continue  # of an exam that was saved beside its annotations
        try:
            files[path] = (
                _read_json(path) if path.suffix.lower() == ".json" else (Coverage.ALL, [read_voc(path)])
            )
        except FieldError as error:
            raise UserError(f"{path}: {error}") from error
    passed_over = _superseded(files)
    scenes = [scene for path, (_, scenes) in files.items() if path not in passed_over for scene in scenes]
    if not scenes:
        hint = next((hint for suffix, hint in _HINTS.items() if files_under(folder, [suffix])), None)
        usual = "Give a folder of Pascal VOC .xml, or COCO or labelme .json files, with boxes or shapes."
        raise UserError(f"{folder} holds no scenes. {hint or usual}")
    return LabelFiles(scenes, passed_over)


def _superseded(files: dict[Path, tuple[Coverage, list[Scene]]]) -> list[Path]:
    """COCO describes the same images in several files, and one with people alone would deny all else."""
    if all(coverage is Coverage.ALL for coverage, _ in files.values()):
        return []
    images = {
        path: {stated_path(each.image_name).stem for each in scenes} for path, (_, scenes) in files.items()
    }
    fullest: dict[str, Coverage] = {}
    for path, (coverage, scenes) in files.items():
        if any(scene.objects for scene in scenes):
            fullest |= {name: max(coverage, fullest.get(name, coverage)) for name in images[path]}
    return [
        path
        for path, (coverage, scenes) in files.items()
        if coverage is Coverage.NONE
        or any(fullest.get(name, coverage) > coverage for name in images[path])
        or (coverage < Coverage.ALL and not any(scene.objects for scene in scenes))
    ]


def _read_json(path: Path) -> tuple[Coverage, list[Scene]]:
    document = _parsed(read_bounded(path))
    if isinstance(document, list):
        raise _foreign(document[0] if document and isinstance(document[0], dict) else {})
    if not isinstance(document, dict):
        raise _foreign({})
    if "sequences" in document:
        return Coverage.ALL, []  # our own output, saved beside the annotations
    if "shapes" in document:
        return Coverage.ALL, [read_labelme(document, path)]
    if not document.keys() & {"images", "annotations"}:
        raise _foreign(document)
    coverage = coverage_of(document, path)
    return coverage, [] if coverage is Coverage.NONE else read_coco(document, path)


def _parsed(content: bytes) -> Any:
    encoding = json.detect_encoding(content)
    try:
        return orjson.loads(content if encoding == "utf-8" else content.decode(encoding))
    except ValueError as error:
        remedy = (
            "Save it again with the encoding UTF-8."
            if "UTF-8" in str(error)
            else "Export it again, or remove it."
        )
        raise FieldError("the JSON", f"cannot be read: {error}", remedy) from error


def _foreign(entry: dict[str, Any]) -> FieldError:
    """Tells from one entry which tool's own format a file has."""
    keys = entry.keys()
    if {"data", "annotations"} <= keys or keys & {"annotator", "completions", "result"}:
        return FieldError("the JSON", "is in Label Studio's own format", EXPORT_AS_COCO)
    if {"image", "annotations"} <= keys:
        return FieldError("the JSON", "is in the CreateML format", "Save the labels as Pascal VOC or COCO.")
    if {"image_id", "score"} <= keys:
        return FieldError("the JSON", "holds a detector's results, not labels", _NOT_LABELS)
    if keys == {"categories", "info"}:
        return FieldError("the JSON", "belongs to a YOLO export", _YOLO)
    if "items" in keys:
        return FieldError("the JSON", "is in the Datumaro format", EXPORT_AS_COCO)
    return FieldError("the JSON", "is neither COCO, with images and annotations, nor labelme's", _NOT_LABELS)
