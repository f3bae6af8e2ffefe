"""Draws a picture to practise on, so that every picture of a folder can be a stimulus."""

from collections.abc import Sequence

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from attention_mnist.core.stimuli.fonts import can_write, font_of
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.stimulus_set import PictureItem
from attention_mnist.core.task.board import Size

NAME = "(practice)"  # no file's name, since it has no suffix
_WIDTH, _HEIGHT = 1200, 900
_SIGN = (660, 470, 1120, 650)


def practice_item(classes: Sequence[str], size: Size) -> PictureItem | None:
    """With classes, the sign in it names the right answer. None if the font can write no class's name."""
    label = next(filter(can_write, classes), None) if classes else ""
    if label is None:
        return None
    scale = min(size.cols / _WIDTH, size.rows / _HEIGHT)
    shown = (max(round(_WIDTH * scale), 1), max(round(_HEIGHT * scale), 1))
    scene = _scene(label).resize(shown, Pillow.Resampling.LANCZOS)
    return PictureItem(NAME, label, "practice", Picture.from_pixels(np.asarray(scene)))


def _scene(label: str) -> Pillow.Image:
    scene = Pillow.new("RGB", (_WIDTH, _HEIGHT), "#9fd0f0")
    pen = ImageDraw.Draw(scene)
    pen.circle((1030, 140), 75, "#ffd23f")
    for x, y, radius in ((210, 140, 50), (285, 120, 68), (360, 145, 46)):  # a cloud
        pen.circle((x, y), radius, "white")
    for x, y in ((610, 170), (700, 120), (770, 200)):  # birds
        pen.line([(x - 26, y - 14), (x, y), (x + 26, y - 14)], "#26303a", 6)
    pen.ellipse((-350, 520, 900, 1300), "#74b352")
    pen.ellipse((350, 600, 1700, 1350), "#5a9c41")
    pen.rectangle((250, 440, 560, 680), "#f4e3c1")  # a house
    pen.polygon([(220, 440), (405, 290), (590, 440)], "#b8432f")
    pen.rectangle((440, 540, 515, 680), "#2f5d8a")
    for x, y in ((285, 490), (340, 490), (285, 545), (340, 545)):
        pen.rectangle((x, y, x + 47, y + 47), "#3d4a57")
    pen.rectangle((95, 520, 130, 720), "#6b4a2b")  # an apple tree
    pen.circle((112, 460), 95, "#2f7a3a")
    for place in ((70, 440), (140, 410), (150, 495), (85, 510)):
        pen.circle(place, 13, "#e03a2f")
    pen.rectangle((875, 640, 905, 800), "#6b4a2b")
    pen.rounded_rectangle(_SIGN, 14, "white", "#6b4a2b", 10)
    _write(pen, label or "Hello!")
    return scene


def _write(pen: ImageDraw.ImageDraw, text: str) -> None:
    left, top, right, bottom = _SIGN
    size = min(80, int(80 * (right - left - 50) / max(font_of(80).getlength(text), 1)))
    pen.text(((left + right) / 2, (top + bottom) / 2), text, "black", font_of(size), anchor="mm")
