"""For each format that we parse: well-formed files, and the call that reads and uses them."""

import json
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from attention_mnist import analysis
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.stimuli import idx
from attention_mnist.core.stimuli.folder import build_folder_set
from attention_mnist.core.stimuli.published import read_published_labels
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.study import Study
from attention_mnist.turing import engine
from attention_mnist.turing.characters.compose import compose_scenes
from attention_mnist.turing.folders import read_image, read_scenes
from attention_mnist.turing.generate import generate, interrogate
from attention_mnist.turing.run import run_system
from attention_mnist.turing.suggest import suggest_vocabulary, vocabulary_for
from benchmarks.large_study import make_large_study

PICTURE_SUFFIXES = ("png", "jpg", "webp", "bmp", "gif", "tif")
_FEW_QUESTIONS = engine.Settings(max_questions=12)


class Sample(NamedTuple):
    files: list[Path]
    read: Callable[[], object]


def settings_file(folder: Path) -> Sample:
    file = Study.create(folder / "study") / "study.toml"
    file.write_bytes((Path(__file__).parents[2] / "tests" / "core" / "every_default.toml").read_bytes())
    return Sample([file], partial(read_settings, file))


def stimulus_set(folder: Path) -> Sample:
    digits, file = StimulusSet.load(SHIPPED_DIGITS), folder / "set.npz"
    replace(digits, items=digits.items[::30]).save(file)
    return Sample([file], lambda: StimulusSet.load(file).summary())


def image_folder(folder: Path) -> Sample:
    files, images = [], iter(StimulusSet.load(SHIPPED_DIGITS).items)
    for place, suffix in enumerate(PICTURE_SUFFIXES * 2):
        files.append(folder / "shapes" / f"class-{place % 2}" / f"{place}.{suffix}")
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(next(images).image)
        exif = picture.getexif()
        exif[274] = 6  # turned, as by a phone
        picture.convert("RGB" if place < len(PICTURE_SUFFIXES) else "L").save(files[-1], exif=exif)
    return Sample(files, partial(build_folder_set, folder / "shapes"))


def idx_files(folder: Path) -> Sample:
    images, labels = idx.BYCLASS_TEST.files(folder)
    images.parent.mkdir(parents=True)
    images.write_bytes(struct.pack(">4I", 0x803, 62, 28, 28) + np.random.default_rng(0).bytes(62 * 28 * 28))
    labels.write_bytes(struct.pack(">2I", 0x801, 62) + bytes(range(62)))
    return Sample([images, labels], partial(_load_letters, folder))


def _load_letters(root: Path) -> object:
    from attention_mnist.core.stimuli.datasets import load_characters

    return load_characters("emnist-upper", root, read=idx.read_from_disk).board("emnist-upper")


def published_json(folder: Path) -> Sample:
    file = folder / "made-up.json"
    glimpse = {"x-coordinate": "12", "y-coordinate": "14", "Duration (seconds)": "2.5", "Class": "1_7"}
    glimpses = {f"Glimpse_{number}": glimpse for number in range(1, 13)}
    file.write_text(json.dumps([{"Stimuli": f"0{n}_{n}", "Label": "7", "Data": glimpses} for n in (1, 2, 2)]))
    return Sample([file], lambda: (analysis.load(file, data=folder), read_published_labels(file)))


def export(folder: Path, format: str) -> Sample:
    study = make_large_study(
        folder / "study", 6, settings=Settings.model_validate({"session": {"trials": 3}})
    )
    analysis.export(study, out := folder / "export", format)
    read_back = ("manifest", "trials", "episodes", "sessions")
    files = [
        file
        for file in sorted(out.rglob("*.*"))
        if (file.stem in read_back and file.parent == out)  # not the copies in parquet/
        or (format == "attentionmnist" and file.suffix in (".json", ".csv"))
    ]
    return Sample(files, partial(analysis.load, out))


def voc_annotations(folder: Path) -> Sample:
    scenes = compose_scenes(folder, train_scenes=3, test_scenes=1).train
    return Sample(sorted(scenes.rglob("*.xml")), lambda: suggest_vocabulary(read_scenes(scenes)))


def coco_annotations(folder: Path) -> Sample:
    box = {"image_id": 1, "category_id": 1, "iscrowd": 0}
    document = {
        "images": [{"id": 1, "file_name": "street.png", "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "car"}],
        "annotations": [
            box | {"id": 1, "bbox": [10, 10, 50, 30], "attributes": {"colour": "red", "parked": True}},
            box | {"id": 2, "bbox": [90, 20, 40, 40], "attributes": ["parked"]},
        ],
        "relations": [{"subject_id": 1, "predicate": "tows", "object_id": 2}],
    }
    (file := folder / "coco.json").write_text(json.dumps(document))
    return Sample([file], lambda: suggest_vocabulary(read_scenes(file)))


def scene_images(folder: Path) -> Sample:
    files = image_folder(folder).files
    return Sample(files, lambda: [read_image(file) for file in files])


def vocabulary(folder: Path) -> Sample:
    train = compose_scenes(folder, train_scenes=engine.MIN_POOL, test_scenes=1).train
    scenes, file = read_scenes(train), folder / "own.toml"
    vocabulary_for(scenes, train).save(file)

    def use() -> object:
        return interrogate(
            engine.Engine(scenes, vocabulary_for(scenes, train, file), _FEW_QUESTIONS), scenes[0]
        )

    return Sample([file], use)


class _YesSayer:
    def answer(self, _: object) -> bool:
        return True


def sequences(folder: Path) -> Sample:
    scenes, file = compose_scenes(folder, train_scenes=engine.MIN_POOL, test_scenes=2), folder / "exam.json"
    generate(scenes.train, scenes.test, file, settings=_FEW_QUESTIONS)
    return Sample([file], partial(run_system, file, _YesSayer()))


FORMATS: dict[str, Callable[[Path], Sample]] = {
    "study.toml": settings_file,
    "stimulus set": stimulus_set,
    "image folder": image_folder,
    "IDX files": idx_files,
    "published JSON": published_json,
    "CSV export": partial(export, format="csv"),
    "Parquet export": partial(export, format="parquet"),
    "JSON export": partial(export, format="attentionmnist"),
    "VOC annotations": voc_annotations,
    "COCO annotations": coco_annotations,
    "scene images": scene_images,
    "vocabulary": vocabulary,
    "sequences": sequences,
}
