"""For each format that we parse: well-formed files, and the call that reads and uses them."""

import json
import os
import struct
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from PIL import Image

from attention_mnist import analysis
from attention_mnist.core.backup import backup
from attention_mnist.core.fieldwork.roster_file import read_roster
from attention_mnist.core.files import log
from attention_mnist.core.picture_study import create_picture_study
from attention_mnist.core.restore import restore
from attention_mnist.core.runs import Run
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
from attention_mnist.turing.generate import interrogate
from attention_mnist.turing.results import takers_of
from attention_mnist.turing.run import run_system
from attention_mnist.turing.suggest import suggest_vocabulary, vocabulary_for
from attention_mnist.turing.taking.reading import EXAM_COPY
from attention_mnist.turing.taking.starter import create_exam_study
from attention_mnist.turing.taking.takers import takers_folder
from benchmarks.drills import players
from benchmarks.drills.players import YesSayer
from benchmarks.drills.studies import FEW_QUESTIONS, make_exam, make_pictures, make_study, make_used_study
from benchmarks.large_study import make_large_study

PICTURE_SUFFIXES = ("png", "jpg", "webp", "bmp", "gif", "tif")


class Sample(NamedTuple):
    files: list[Path]
    read: Callable[[], object]


def settings_file(folder: Path) -> Sample:
    file = Study.create(folder / "study") / "study.toml"
    file.write_bytes((Path(__file__).parents[2] / "tests" / "core" / "every_default.toml").read_bytes())
    return Sample([file], partial(read_settings, file))


def experiment_settings(folder: Path) -> Sample:
    file = make_study(folder, kind="pictures") / "study.toml"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(line for line in lines if not line.startswith("#")))

    def launch() -> object:
        with Study.open(file.parent) as study:
            return study.terms

    return Sample([file], launch)


def picture_folder(folder: Path) -> Sample:
    photos = make_pictures(folder)
    start = partial(create_picture_study, pictures=photos)
    return Sample(sorted(photos.rglob("*.*")), _in_new_folder(folder, start))


def picture_set(folder: Path) -> Sample:
    [file] = (make_study(folder, kind="pictures") / "stimuli").iterdir()
    return Sample([file], lambda: [item.picture.content() for item in StimulusSet.load(file).items])


def roster(folder: Path) -> Sample:
    lists = {
        "canvas.csv": "Student,ID,SIS User ID,Email,group\n Points Possible,,,,\n"
        '"Lee, Ann",1,s1,ann@example.org,a\n"Roe, Bo",2,s2,bo@example.org,b\n',
        "semicolons.csv": "Vorname;Nachname;E-Mail\nZoë;Lee;zoe@example.org\nBo;Roe;bo@example.org\n",
        "typed.txt": "Ann Lee <ann@example.org>\nBo Roe <bo@example.org>\n",
    }
    for name, text in lists.items():
        (folder / name).write_text(text, encoding="utf-8")
    files = [folder / name for name in lists]
    return Sample(files, lambda: [read_roster(file, ["group"]) for file in files])


def tables_of_points(folder: Path) -> Sample:
    photos, rng = make_pictures(folder), np.random.default_rng(0)
    points = {"image": ["0.jpg", "5.png"] * 6, "viewer": list("abc") * 4}
    table = pd.DataFrame(points | {name: rng.uniform(0, 240, 12).round(1) for name in ("x_px", "y_px")})
    clicks, gaze, more = files = [folder / name for name in ("clicks.csv", "gaze.tsv", "gaze.parquet")]
    table.to_csv(clicks, index=False)
    table.to_csv(gaze, sep="\t", decimal=",", index=False, header=["Stimulus", "Subject", "Fix X", "Fix Y"])
    table.to_parquet(more)
    return Sample(files, lambda: analysis.analyze(clicks, more, images=photos, against=gaze).summary())


def backup_of_a_study(folder: Path) -> Sample:
    """SQLite keeps no checksums, so a changed byte within a value is restored as it is."""
    with Study.open(make_used_study(folder, "pictures")) as study:
        copy = backup(study)
    return Sample([copy / "study.db"], _in_new_folder(folder, partial(restore, backup=copy)))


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


def export_of(folder: Path, kind: str) -> Sample:
    """With what the second format has added: factors, full-size pictures, and an exam's answers."""
    study = make_used_study(folder, kind)
    if kind == "exam":
        run_system(folder / "exam.json", YesSayer())
    analysis.export(study, out := folder / "export")
    own = ("answers.csv", "system_answers.csv") if kind == "exam" else ("episodes.csv", "pictures/**/0.*")
    patterns = ("manifest.json", "trials.csv", "sessions.csv", "sets/*", *own)

    def use() -> object:
        data = analysis.load(out)
        versions = [version for each in data.sets.values() for version in each.versions.values()]
        return [item.picture.content() for version in versions for item in version.stimuli]

    return Sample([file for pattern in patterns for file in sorted(out.glob(pattern))], use)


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
    train = make_exam(folder).with_name("train")
    scenes, file = read_scenes(train), folder / "own.toml"
    vocabulary_for(scenes, train).save(file)

    def use() -> object:
        return interrogate(
            engine.Engine(scenes, vocabulary_for(scenes, train, file), FEW_QUESTIONS), scenes[0]
        )

    return Sample([file], use)


def labelme_annotations(folder: Path) -> Sample:
    shapes = [
        {"label": "car", "points": [[10, 10], [60, 40]], "shape_type": "rectangle", "flags": {"red": True}},
        {"label": "car", "points": [[90, 20], [130, 20], [110, 60]], "shape_type": "polygon", "group_id": 1},
        {
            "label": "ball",
            "points": [[150, 50], [160, 50]],
            "shape_type": "circle",
            "attributes": {"size": "big"},
        },
    ]
    picture = {"imagePath": "street.png", "imageData": None, "imageWidth": 200, "imageHeight": 100}
    Image.new("RGB", (200, 100)).save(folder / "street.png")
    (file := folder / "street.json").write_text(json.dumps({"version": "5.5.0", "shapes": shapes, **picture}))
    return Sample([file], lambda: suggest_vocabulary(read_scenes(folder)))


def exam_for_a_system(folder: Path) -> Sample:
    file = make_exam(folder)
    return Sample([file], partial(run_system, file, YesSayer(), say=_unheard))


def exam_for_a_crowd(folder: Path) -> Sample:
    file = make_exam(folder)
    start = partial(create_exam_study, exam_file=file, note=_unheard)
    return Sample([file], _in_new_folder(folder, lambda new: Study.open(start(new)).close()))


def exam_takers(folder: Path) -> Sample:
    """What `turing results` reads: a system's stored answers, and a study with its copy of the exam."""
    study, exam = make_used_study(folder, "exam"), folder / "exam.json"
    run_system(exam, YesSayer())
    files = [*sorted(takers_folder(exam).rglob("*.*")), study / EXAM_COPY]
    return Sample(
        files, lambda: (analysis.Takers(*takers_of(exam, _unheard)).summary(), analysis.load(study))
    )


def saved_run(folder: Path, *, exam: bool) -> Sample:
    """A trial whose line is damaged is to be played again, and the result must stay the same."""
    from attention_mnist.analysis.models.evaluation import evaluate

    source = make_exam(folder) if exam else make_study(folder)

    def result() -> object:
        with (
            patch.dict(os.environ, ATTENTION_MNIST_CACHE=str(folder / "cache")),
            patch.object(log, "disabled", True),
        ):
            if exam:
                return run_system(source, f"{players.__file__}:YesSayer", scenes=3, say=_unheard)
            played = evaluate(f"{players.__file__}:Starer", source, run=Run(limit=3, controls=False)).played
            return played.episodes.to_csv()

    def resume(first: object = result()) -> None:
        assert result() == first, "The result has changed."

    return Sample(list((folder / "cache" / "runs").iterdir()), resume)


def _in_new_folder(parent: Path, write: Callable[[Path], object]) -> Callable[[], None]:
    def write_and_remove() -> None:
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            write(Path(scratch) / "new")

    return write_and_remove


def _unheard(_: str) -> None:
    pass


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
    "LabelMe annotations": labelme_annotations,
    "exam for a system": exam_for_a_system,
    "exam for a crowd": exam_for_a_crowd,
    "exam takers": exam_takers,
    "experiment's study.toml": experiment_settings,
    "picture folder": picture_folder,
    "picture set": picture_set,
    "roster": roster,
    "tables of points": tables_of_points,
    "experiment's export": partial(export_of, kind="pictures"),
    "exam's export": partial(export_of, kind="exam"),
    "backup": backup_of_a_study,
    "saved model run": partial(saved_run, exam=False),
    "saved exam run": partial(saved_run, exam=True),
}
