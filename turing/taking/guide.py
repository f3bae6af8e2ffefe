"""The practice scene and the pictured examples. All come from training scenes, so none gives a truth away."""

import base64
import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.task import State
from attention_mnist.core.stimuli.fonts import font_of
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.stimulus_set import PictureItem
from attention_mnist.turing.engine import Engine
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.folders import read_image
from attention_mnist.turing.generate import interrogate
from attention_mnist.turing.in_bulk import in_bulk
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.regions import REGIONS, Region
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.systems import Briefing
from attention_mnist.turing.taking.examples import Example, Examples
from attention_mnist.turing.taking.scenes import LONGEST_SIDE_PX, as_asked, shares_of, terms_of
from attention_mnist.turing.vocabulary import Vocabulary
from attention_mnist.turing.wording import describe, in_english

PRACTICE_QUESTIONS = 8
_PRACTICE_CANDIDATES = 15
# In a smaller exam, which terms are asked could hint at a scene's later questions, so all are explained.
_SCENES_TO_HIDE_AMONG = 20
_EXAMPLE_PX = 320
_SKETCH_PX = 800

Shown = tuple[Scene, Path | None]


@in_bulk()
def practice_item(exam: Exam, train: Path) -> PictureItem:
    """Its details also hold the examples of every term that the exam asks about."""
    briefing = Briefing.of(exam, train)
    tested = {each.image.resolve() for each in exam.sequences if each.image}
    shown: Sequence[Shown] = [
        (scene, path) for scene, path in briefing.training_images() if path.resolve() not in tested
    ] or [(scene, None) for scene in briefing.training_scenes]
    settings = replace(exam.settings, max_questions=PRACTICE_QUESTIONS)
    engine = Engine(briefing.training_scenes, exam.vocabulary, settings)
    steps, (scene, path) = max(
        ((interrogate(engine, each[0]), each) for each in shown[:_PRACTICE_CANDIDATES]),
        key=lambda found: (len({step.question.kind for step in found[0]}), len(found[0])),
    )
    if not steps:
        raise UserError(
            f"No question can be asked from the scenes in {train}. Give the exam's own as --train."
        )
    picture = (
        Picture.from_file(path, LONGEST_SIDE_PX) if path else Picture.from_pixels(np.array(_sketch(scene)))
    )
    details = {"scene": scene.name, "questions": as_asked(scene.name, steps, exam.vocabulary)}
    return PictureItem(
        "(practice)", "", "practice", picture, details=details | {"guide": _guide(exam, shown)}
    )


def _guide(exam: Exam, shown: Sequence[Shown]) -> State:
    vocabulary = exam.vocabulary
    examples = Examples([scene for scene, _ in shown], vocabulary)
    asked = {term for each in exam.sequences for step in each.steps for term in terms_of(step.question)}
    terms = [
        (table, name, examples.of(table, name))
        for table in ("types", "attributes", "relations")
        for name in getattr(vocabulary, table)
        if (table, name) in asked or len(exam.sequences) < _SCENES_TO_HIDE_AMONG
    ]
    terms = [term for term in terms if term[2]]
    return {
        "region": _region_example(shown, terms[0][2][0]) if terms else None,
        "terms": [_explained(table, name, found, shown, vocabulary) for table, name, found in terms],
    }


def _explained(
    table: str, name: str, examples: list[Example], shown: Sequence[Shown], vocabulary: Vocabulary
) -> State:
    question = {
        "types": Question("existence", type=name),
        "attributes": Question("attribute", attributes=(name,), objects=(1,)),
        "relations": Question("relation", relation=name, objects=(1, 2)),
    }[table]
    scene, shares = shown[examples[0].scene][0], shares_of(question, vocabulary)
    found = [Step(Question("uniqueness", type=scene.objects[at].type), True) for at in examples[0].objects]
    return {
        "name": f"{table}.{name}",
        "text": describe(question, vocabulary)
        if table == "types"
        else in_english(question, found, vocabulary),
        "shares": shares,
        "examples": [
            {"truth": each.truth, **_pictured(shown[each.scene], each.objects, whole=bool(shares))}
            for each in examples
        ],
    }


def _region_example(shown: Sequence[Shown], example: Example) -> State:
    """A region that holds about a third of an object, since that is enough."""
    pictured = _pictured(shown[example.scene], example.objects[:1], whole=True)
    box = Region(*pictured["boxes"][0])

    def share_inside(region: Region) -> float:
        common = Region(*map(max, box[:2], region[:2]), *map(min, box[2:], region[2:]))
        return common.area / box.area if box.meets(region) and box.area else 10

    return pictured | {"region": list(min(REGIONS, key=lambda region: abs(share_inside(region) - 1 / 3)))}


def _pictured(shown: Shown, objects: Sequence[int], *, whole: bool) -> State:
    """The objects with what is around them, and their boxes as shares of that picture."""
    scene, path = shown
    picture = Image.fromarray(read_image(path)) if path else _sketch(scene)
    size = np.array(picture.size)
    corners = np.array([scene.objects[at].box for at in objects]).reshape(-1, 2)
    corners = corners * size / (scene.width_px, scene.height_px)
    low, high = corners.min(axis=0), corners.max(axis=0)
    extent = size if whole else np.minimum(np.ceil(np.max(high - low) * 1.5 + 8), size)
    start = np.clip((low + high - extent) / 2, 0, size - extent).round()
    picture = picture.crop((start[0], start[1], start[0] + extent[0], start[1] + extent[1]))
    picture.thumbnail((_EXAMPLE_PX, _EXAMPLE_PX))
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return {
        "picture": f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}",
        "boxes": ((corners - start) / extent).reshape(-1, 4).round(4).tolist(),
    }


def _sketch(scene: Scene) -> Image.Image:
    """Stands in for the picture of a training scene that has none: each box, with what is stated of it."""
    scale = _SKETCH_PX / max(scene.width_px, scene.height_px)
    sketch = Image.new(
        "RGB", (round(scene.width_px * scale) or 1, round(scene.height_px * scale) or 1), "#e8e8e4"
    )
    draw, font = ImageDraw.Draw(sketch), font_of(12)
    for each in scene.objects:
        left, top, right, bottom = (edge * scale for edge in each.box)
        draw.rectangle((left, top, right, bottom), outline="#565f6c", width=2)
        draw.text((left + 3, top + 2), "\n".join([each.type, *sorted(each.attributes)]), "#1c232e", font)
    return sketch
