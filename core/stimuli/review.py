"""Contact sheets: each class's mean and images with their ids, as a web page or a picture."""

import base64
import io
import shlex
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing
from attention_mnist.core.stimuli.fonts import font_of
from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
from attention_mnist.core.stimuli.study_sets import StudySets
from attention_mnist.core.task import Image
from attention_mnist.core.wording import counted

PAGE = Path(__file__).with_name("review.html")
TILE_PX = 112
TILES_PER_LINE = 15
GAP_PX, CAPTION_PX, TITLE_PX = 6, 30, 40


def review(
    study: str | Path,
    set_name: str | None = None,
    out: str | Path | None = None,
    *,
    program: str = "attention-mnist",
) -> Path:
    """Writes the contact sheet of one set or of all, by default to STUDY/review.html."""
    sets = StudySets(study).load(set_name)
    out = Path(out or Path(study) / "review.html")
    if out.suffix.lower() not in (".html", ".png"):
        raise UserError(f"{out} must end in .html or .png.")
    if not sets:
        raise UserError(f"{study} has no stimulus set. Add one with `attention-mnist stimuli build`.")
    with replacing(out) as scratch:
        if out.suffix.lower() == ".png":
            contact_picture(sets).save(scratch, "PNG")
        else:
            scratch.write_text(contact_page(sets, Path(study), program), encoding="utf-8")
    return out


def contact_page(sets: list[StimulusSet], study: Path, program: str) -> str:
    """One file that needs no server. Ticking images spells out the command that excludes them."""
    sections = "\n".join(_section(each, study.resolve()) for each in sets)
    return Template(PAGE.read_text(encoding="utf-8")).substitute(sections=sections, program=escape(program))


def contact_picture(sets: list[StimulusSet]) -> Pillow.Image:
    """The means and the stimuli, without reserves."""
    blocks = [_picture_of(each) for each in sets]
    sheet = Pillow.new(
        "L", (max(block.width for block in blocks), sum(block.height for block in blocks)), 255
    )
    top = 0
    for block in blocks:
        sheet.paste(block, (0, top))
        top += block.height
    return sheet


def _classes(stimulus_set: StimulusSet) -> Iterator[tuple[str, Image, list[Item]]]:
    for label, mean in zip(stimulus_set.board.classes, stimulus_set.board.class_means, strict=True):
        yield (
            label,
            np.rint(mean).astype(np.uint8),
            [item for item in stimulus_set.items if item.label == label],
        )


def _zoom(stimulus_set: StimulusSet) -> int:
    return max(1, TILE_PX // max(stimulus_set.board.rows, stimulus_set.board.cols))


def _title(stimulus_set: StimulusSet) -> str:
    summary = stimulus_set.summary()
    shown = counted(summary["stimuli"], "stimulus", "stimuli")
    return f"{summary['name']}: {shown} in {summary['classes']} classes"


def _section(stimulus_set: StimulusSet, study: Path) -> str:
    about = "{source}. {rule} Seed {seed}, hash {content_hash:.12}. {credit}".format(**stimulus_set.summary())
    tile_px = stimulus_set.board.cols * _zoom(stimulus_set)
    options = shlex.join([f"--study={study}", f"--set={stimulus_set.name}"])
    rows = "\n".join(_row(*each) for each in _classes(stimulus_set))
    return (
        f'<section data-options="{escape(options)}" style="--tile: {tile_px}px">'
        f"<h2>{escape(_title(stimulus_set))}</h2><p>{escape(about)}</p>\n{rows}</section>"
    )


def _row(label: str, mean: Image, items: list[Item]) -> str:
    roles = ("stimulus", "excluded", "practice", "reserve")
    tiles = "".join(_tile(item) for role in roles for item in items if item.role == role)
    return (
        f'<div class="class"><div class="mean">{_img(mean, f"Mean of {label}")}'
        f'<h3><bdi>{escape(label)}</bdi> <small>mean</small></h3></div><div class="tiles">{tiles}</div></div>'
    )


def _tile(item: Item) -> str:
    action = "restore" if item.role == "excluded" else "exclude"
    quoted = escape(shlex.quote(item.name))
    role = "" if item.role == "stimulus" else f"<em>{item.role}</em>"
    return (
        f'<label class="{item.role}"><input type="checkbox" name="{action}" value="{quoted}">'
        f"{_img(item.image, '')}<bdi>{escape(item.name)}</bdi>{role}</label>"
    )


def _img(image: Image, alt: str) -> str:
    png = io.BytesIO()
    Pillow.fromarray(image).save(png, "PNG")
    return (
        f'<img alt="{escape(alt)}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )


def _picture_of(stimulus_set: StimulusSet) -> Pillow.Image:
    lines = []
    for label, mean, items in _classes(stimulus_set):
        tiles = [(item.name, item.image) for item in items if item.role == "stimulus"]
        for start in range(0, len(tiles) or 1, TILES_PER_LINE):
            lines.append([(f"{label} (mean)", mean), *tiles[start : start + TILES_PER_LINE]])
    zoom = _zoom(stimulus_set)
    width, height = stimulus_set.board.cols * zoom, stimulus_set.board.rows * zoom
    pitch_x, pitch_y = TILE_PX + GAP_PX, height + CAPTION_PX
    size = (GAP_PX + pitch_x * max(5, *map(len, lines)), TITLE_PX + pitch_y * len(lines))
    sheet = Pillow.new("L", size, 255)
    pen, small = ImageDraw.Draw(sheet), font_of(10)
    pen.text((GAP_PX, 10), _title(stimulus_set), fill=0, font=font_of(18))
    for row, line in enumerate(lines):
        for col, (caption, image) in enumerate(line):
            left, top = GAP_PX + col * pitch_x, TITLE_PX + row * pitch_y
            sheet.paste(
                Pillow.fromarray(image).resize((width, height), Pillow.Resampling.NEAREST), (left, top)
            )
            pen.text((left, top + height + 1), _wrapped(caption, small), fill=0, font=small, spacing=1)
    return sheet


def _wrapped(caption: str, font: ImageFont.FreeTypeFont) -> str:
    """At most two lines. File names differ at their ends, so a long one loses its middle."""
    if font.getlength(caption) <= TILE_PX:
        return caption
    fits = max(1, int(len(caption) * TILE_PX / font.getlength(caption)) - 1)
    rest = caption[fits:]
    return f"{caption[:fits]}\n{rest if len(rest) <= fits else '…' + rest[1 - fits :]}"
