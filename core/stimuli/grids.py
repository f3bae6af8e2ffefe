"""Turns picture files of any size and kind into the task's small grey images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageOps

from attention_mnist.core.stimuli.picture_files import UnreadablePicture, as_seen, eight_bit, opened_picture
from attention_mnist.core.task import Image

WORKING_PX = 384  # pictures are shrunk to this first; thin pen lines still stand out from the paper
BLANK_RANGE = 12  # grey levels
OWN_SIZE_UP_TO = 32  # images as small as this keep one cell per pixel
SMALL_DRAWING_PX = 256
_EVEN = 32  # levels by which a shadow may change the paper
_COLOURFUL = 64  # levels between a pixel's strongest and weakest channel, once the paper's tint is gone


@dataclass(frozen=True)
class Grid:
    rows: int
    cols: int


def read_grey(path: Path) -> Image:
    """The picture upright, opaque and in 8-bit grey, at most WORKING_PX a side."""
    with opened_picture(path) as opened:
        opened.draft("L", (WORKING_PX, WORKING_PX))
        ImageOps.exif_transpose(opened, in_place=True)
        grey = eight_bit(opened, stretch=True).convert("LA" if opened.has_transparency_data else "L")
    grey.thumbnail((WORKING_PX, WORKING_PX), Pillow.Resampling.BOX)
    picture = _opaque(grey) if grey.mode == "LA" else np.asarray(grey)
    if np.ptp(picture) < BLANK_RANGE:
        raise UnreadablePicture(path, "is blank")
    return picture


def is_character(path: Path) -> bool:
    """Whether it belongs on a grid: it is tiny, a small drawing, or a larger drawing without colour."""
    grey = read_grey(path)
    if max(grey.shape) <= OWN_SIZE_UP_TO:
        return True
    if not is_drawing(grey):
        return False
    with opened_picture(path) as opened:
        opened.draft("RGB", (WORKING_PX, WORKING_PX))
        seen = as_seen(opened)
    seen.thumbnail((WORKING_PX, WORKING_PX))
    colours = np.asarray(seen, dtype=np.float32)
    marks = (colours - np.median(_border(colours), axis=0)).astype(np.float32)
    is_on_paper = (
        abs(_border(marks)).max(axis=1) <= _EVEN
    ).mean() >= 0.7  # a busy photograph has strokes too
    has_colour = (np.ptp(marks, axis=2) > _COLOURFUL).mean() > 0.002
    return bool(is_on_paper and (max(grey.shape) <= SMALL_DRAWING_PX or not has_colour))


def is_drawing(picture: Image) -> bool:
    """Strokes or flat shapes on an even ground: neither a scene nor a shaded thing before a backdrop."""
    from scipy.ndimage import minimum_filter  # slow to import, and only a build needs it

    tonal_range = float(np.ptp(picture))
    is_marked = abs(picture - np.median(_border(picture))) > tonal_range / 5
    if _border(is_marked).mean() > 0.3:
        return False
    inside = picture[minimum_filter(is_marked, 5)]
    return bool(inside.size < picture.size / 8 or inside.std() < tonal_range / 12)


def as_drawing(picture: Image, grid: Grid) -> Image:
    """Light ink at full strength on black, whichever way round the picture has it."""
    ground = np.median(_border(picture))
    is_dark_on_light = ground - picture.min() > picture.max() - ground
    ink = (255 - picture if is_dark_on_light else picture).astype(np.float32)
    # Shadows on the paper go too. The cap is for strokes that run along the edge.
    paper = np.median(_border(ink))
    floor = min(np.percentile(_border(ink), 98), paper + (ink.max() - paper) / 3)
    cells = _fit((ink - np.float32(floor)).clip(min=0), grid)
    drawing: Image = np.rint(cells * (255 / cells.max())).astype(np.uint8)
    return drawing


def as_photo(picture: Image, grid: Grid) -> Image:
    """The picture in its own tones."""
    return np.rint(_fit(picture.astype(np.float32), grid)).astype(np.uint8)


def _opaque(picture: Pillow.Image) -> Image:
    grey, alpha = np.moveaxis(np.asarray(picture, dtype=np.float32), 2, 0)
    solid = grey[alpha >= alpha.max() / 2]
    is_sheet = solid.size > grey.size / 2 and np.ptp(solid) > 96  # paper and ink, with clear corners
    ground = np.median(solid) if is_sheet else 255 * (solid.mean() < 128)
    flattened: Image = np.rint(ground + (grey - ground) * alpha / 255).astype(np.uint8)
    return flattened


def _border(picture: NDArray[np.bool_ | np.uint8 | np.float32]) -> NDArray[np.float32]:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]], dtype=np.float32)


def _fit(values: NDArray[np.float32], grid: Grid) -> NDArray[np.float32]:
    """Scaled to fit without stretching, and centred on black."""
    scale = min(grid.rows / values.shape[0], grid.cols / values.shape[1])
    rows, cols = (max(1, round(length * scale)) for length in values.shape)
    smoothing = Pillow.Resampling.BOX if scale <= 0.5 else Pillow.Resampling.BILINEAR
    cells = np.zeros((grid.rows, grid.cols), dtype=np.float32)
    top, left = (grid.rows - rows) // 2, (grid.cols - cols) // 2
    cells[top : top + rows, left : left + cols] = np.asarray(
        Pillow.fromarray(values).resize((cols, rows), smoothing)
    )
    return cells
