"""A free-viewing study of 640×480 photographs, and its server as a contender."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson
from PIL import Image, ImageOps

from attention_mnist.core.settings.model import Settings
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.picture_set import picture_set
from attention_mnist.core.stimuli.stimulus_set import PictureItem, Provenance
from attention_mnist.core.study import Study
from benchmarks.serving.contenders import Ours, click_body
from benchmarks.serving.load import Connection, PlayEpisode

SIZE = (640, 480)
CLICKS_PER_TRIAL = 20  # about what people make in 10 s
RULES = {"background": "blur", "aperture": "round", "glimpses": "vanish", "response": "none", "limit": "time"}


def _photographs(source: Path | None) -> Iterator[Image.Image]:
    """Those of a folder, over and over, or else patches of colour with grain."""
    rng = np.random.default_rng(0)
    while True:
        for path in sorted(source.glob("*.jpg")) if source else ():
            yield ImageOps.fit(Image.open(path), SIZE, bleed=rng.uniform(0, 0.1))
        if not source:
            patches = Image.fromarray(rng.integers(20, 236, (24, 32, 3), dtype=np.uint8)).resize(SIZE)
            grainy = np.asarray(patches) + rng.integers(-20, 21, (SIZE[1], SIZE[0], 3))
            yield Image.fromarray(grainy.clip(0, 255).astype(np.uint8))


def make_study(folder: Path, count: int, source: Path | None = None, **task: object) -> Path:
    def items() -> Iterator[PictureItem]:
        for number, photograph in zip(range(count), _photographs(source), strict=False):
            photograph.save(file := folder.with_suffix(".jpg"), quality=90)
            yield PictureItem(f"{number}.jpg", "", "stimulus", Picture.from_file(file))

    if source and not any(source.glob("*.jpg")):
        sys.exit(f"{source} has no .jpg files.")
    pictures = picture_set("photographs", items(), Provenance("A benchmark", "All of them.", 0, ""))
    session = {"practice": False, "trials": count // 2}
    settings = {"task": RULES | task, "check": [], "session": session, "coverage": {"target": 1_000_000}}
    return Study.create(folder, stimulus_set=pictures, settings=Settings.model_validate(settings))


class FreeViewing(Ours):
    """An episode is a click. Each trial also asks for an image and its background, begins and stops."""

    stored_in = "clicks"

    def __init__(self, study_folder: Path) -> None:
        self.open_batch(study_folder)
        self.reply_bytes: list[int] = []

    async def join(self, connection: Connection, number: int) -> PlayEpisode:
        post = await self.consent(connection)

        async def play(episode: int) -> None:
            done, clicks = divmod(episode, CLICKS_PER_TRIAL)
            trial = {"trial": done + 1}
            if not clicks:
                await post("advance", {"stage": "rest" if done else "instructions", "trials_done": done})
                await connection.send("GET", "/api/background.png")
                await post("begin", trial)
            place = {
                "x_px": (number * 53 + episode * 71) % SIZE[0],
                "y_px": (number * 29 + episode * 97) % SIZE[1],
            }
            click = (
                click_body(number, episode) | trial | place | {"episode": clicks + 1, "time_s": clicks / 2}
            )
            reply = await post("click", click)
            assert orjson.loads(reply)["trial"]["glimpses"], "the glimpse came too late to be shown"
            self.reply_bytes.append(len(reply))
            if clicks + 1 == CLICKS_PER_TRIAL:
                await post("stop-viewing", trial)

        return play
