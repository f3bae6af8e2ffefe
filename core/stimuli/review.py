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
from PIL import ImageDraw, ImageFont, ImageOps

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing
from attention_mnist.core.stimuli.fonts import font_of
from attention_mnist.core.stimuli.stimulus_set import Item, PictureItem, StimulusSet
from attention_mnist.core.stimuli.study_sets import StudySets
from attention_mnist.core.task import Board
from attention_mnist.core.wording import counted

PAGE = Path(__file__).with_name("review.html")
TILE_PX = 112
TILES_PER_LINE = 15
PICTURE_TILE_PX = 168  # on the page, where there is room to judge a photograph
MOST_PICTURES_IN_PNG = 1000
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
    pictures = sum(len(each.stimuli) for each in sets if each.board.is_picture)
    if out.suffix.lower() == ".png" and pictures > MOST_PICTURES_IN_PNG:
        raise UserError(
            f"A .png holds at most {MOST_PICTURES_IN_PNG:,} pictures, not {pictures:,}. Write an .html file."
        )
    with replacing(out) as scratch:
        if out.suffix.lower() == ".png":
            contact_picture(sets).save(scratch, "PNG")
        else:
            with scratch.open("w", encoding="utf-8") as file:
                file.writelines(contact_page(sets, Path(study), program))
    return out


def contact_page(sets: list[StimulusSet], study: Path, program: str) -> Iterator[str]:
    """One file, in pieces, that needs no server. Ticking images spells the command that excludes them."""
    before, after = PAGE.read_text(encoding="utf-8").split("$sections")
    yield Template(before).substitute(program=escape(program))
    for each in sets:
        yield from _section(each, study.resolve())
    yield after


def contact_picture(sets: list[StimulusSet]) -> Pillow.Image:
    """The means and the stimuli, without reserves."""
    blocks = [_picture_of(each) for each in sets]
    size = max(block.width for block in blocks), sum(block.height for block in blocks)
    sheet = Pillow.new("RGB" if any(each.board.is_picture for each in sets) else "L", size, "white")
    top = 0
    for block in blocks:
        sheet.paste(block, (0, top))
        top += block.height
    return sheet


def _classes(stimulus_set: StimulusSet) -> Iterator[tuple[str, Pillow.Image | None, list[Item]]]:
    """A set without classes is one group with no mean."""
    if not stimulus_set.board.classes:
        yield "", None, list(stimulus_set.items)
    for label, mean in zip(stimulus_set.board.classes, stimulus_set.board.class_means, strict=True):
        items = [item for item in stimulus_set.items if item.label == label]
        yield label, Pillow.fromarray(np.rint(mean).astype(np.uint8)), items


def _tile_size(board: Board) -> tuple[int, int]:
    if board.is_picture:
        return TILE_PX, TILE_PX
    zoom = max(1, TILE_PX // max(board.rows, board.cols))
    return board.cols * zoom, board.rows * zoom


def _title(stimulus_set: StimulusSet) -> str:
    shown, classes = (
        counted(len(stimulus_set.stimuli), "stimulus", "stimuli"),
        len(stimulus_set.board.classes),
    )
    return f"{stimulus_set.name}: {shown}" + (f" in {classes} classes" if classes else "")


def _section(stimulus_set: StimulusSet, study: Path) -> Iterator[str]:
    about = "{source}. {rule} Seed {seed}, hash {content_hash:.12}. {credit}".format(**stimulus_set.summary())
    is_picture = stimulus_set.board.is_picture
    tile_px = PICTURE_TILE_PX if is_picture else _tile_size(stimulus_set.board)[0]
    options = shlex.join([f"--study={study}", f"--set={stimulus_set.name}"])
    yield (
        f'<section class="{"pictures" if is_picture else "grid"}" data-options="{escape(options)}" '
        f'style="--tile: {tile_px}px"><h2>{escape(_title(stimulus_set))}</h2><p>{escape(about)}</p>\n'
    )
    for label, mean, items in _classes(stimulus_set):
        yield '<div class="class">'
        if mean:
            heading = f"<h3><bdi>{escape(label)}</bdi> <small>mean</small></h3>"
            yield f'<div class="mean">{_img(mean, f"Mean of {label}")}{heading}</div>'
        yield '<div class="tiles">'
        for role in ("stimulus", "excluded", "practice", "reserve"):
            yield from (_tile(item) for item in items if item.role == role)
        yield "</div></div>\n"
    yield "</section>\n"


def _tile(item: Item) -> str:
    action = "restore" if item.role == "excluded" else "exclude"
    quoted = escape(shlex.quote(item.name))
    role = "" if item.role == "stimulus" else f"<em>{item.role}</em>"
    size = f" <small>{item.width_px}×{item.height_px}</small>" if isinstance(item, PictureItem) else ""
    return (
        f'<label class="{item.role}"><input type="checkbox" name="{action}" value="{quoted}">'
        f"{_img(_small(item, PICTURE_TILE_PX), '')}<bdi>{escape(item.name)}</bdi>{size}{role}</label>"
    )


def _small(item: Item, longest_px: int) -> Pillow.Image:
    return (
        item.picture.thumbnail(longest_px) if isinstance(item, PictureItem) else Pillow.fromarray(item.image)
    )


def _img(image: Pillow.Image, alt: str) -> str:
    file, kind = io.BytesIO(), "png" if image.mode == "L" else "jpeg"
    image.save(file, kind)
    source = f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<img alt="{escape(alt)}" src="{source}">'


def _picture_of(stimulus_set: StimulusSet) -> Pillow.Image:
    lines = []
    for label, mean, items in _classes(stimulus_set):
        first = [(f"{label} (mean)", mean)] if mean else []
        tiles = [(item.name, _small(item, TILE_PX)) for item in items if item.role == "stimulus"]
        for start in range(0, len(tiles) or 1, TILES_PER_LINE):
            lines.append(first + tiles[start : start + TILES_PER_LINE])
    tile = _tile_size(stimulus_set.board)
    pitch_x, pitch_y = TILE_PX + GAP_PX, tile[1] + CAPTION_PX
    size = (GAP_PX + pitch_x * max(5, *map(len, lines)), TITLE_PX + pitch_y * len(lines))
    sheet = Pillow.new("RGB" if stimulus_set.board.is_picture else "L", size, "white")
    pen, small = ImageDraw.Draw(sheet), font_of(10)
    pen.text((GAP_PX, 10), _title(stimulus_set), fill="black", font=font_of(18))
    for row, line in enumerate(lines):
        for col, (caption, image) in enumerate(line):
            left, bottom = GAP_PX + col * pitch_x, TITLE_PX + row * pitch_y + tile[1]
            fitted = ImageOps.contain(image, tile, Pillow.Resampling.NEAREST)
            sheet.paste(fitted, (left, bottom - fitted.height))
            pen.text((left, bottom + 1), _wrapped(caption, small), fill="black", font=small, spacing=1)
    return sheet


def _wrapped(caption: str, font: ImageFont.FreeTypeFont) -> str:
    """At most two lines. File names differ at their ends, so a long one loses its middle."""
    if font.getlength(caption) <= TILE_PX:
        return caption
    fits = max(1, int(len(caption) * TILE_PX / font.getlength(caption)) - 1)
    rest = caption[fits:]
    return f"{caption[:fits]}\n{rest if len(rest) <= fits else '…' + rest[1 - fits :]}"
