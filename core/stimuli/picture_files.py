"""Reads picture files as people see them: upright, opaque and in the colours of a screen."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, ImageCms, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Image

FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".gif", ".tif", ".tiff")
JPEG_FORMATS = ("JPEG", "MPO")  # phones add a second picture, such as a depth map, which makes an MPO
_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)  # cameras leave the top bits unused
_PALE = 170  # a grey level that hardly shows on white


class UnreadablePicture(UserError):
    def __init__(self, path: Path, fault: str, remedy: str = "Replace or remove it.") -> None:
        super().__init__(f"{path} {fault}. {remedy}")
        self.fault = fault  # completes a sentence that starts with the file's name


class Frame(NamedTuple):
    """The size of a picture once it is upright, and the EXIF orientation that made it so."""

    width_px: int
    height_px: int
    orientation: int  # 1 for none; from 5 the file stores width and height the other way round


def read_picture(path: Path) -> Image:
    """Rows × columns × (red, green, blue), at the picture's own size."""
    with opened_picture(path) as opened:
        return np.array(as_seen(opened))


def frame_of(path: Path) -> Frame:
    with opened_picture(path) as opened:
        width_px, height_px = opened.size
        orientation = orientation_of(opened)
        if orientation >= 5 and opened.format != "TIFF":  # whose size Pillow has turned already
            width_px, height_px = height_px, width_px
        return Frame(width_px, height_px, orientation)


@contextmanager
def opened_picture(path: Path) -> Iterator[Pillow.Image]:
    """Whatever goes wrong in decoding it within the block is an UnreadablePicture."""
    try:
        with Pillow.open(path, formats=FORMATS) as opened:
            if opened.format not in JPEG_FORMATS and getattr(opened, "is_animated", False):
                fault = "has several pages" if opened.format == "TIFF" else "is animated"
                raise UnreadablePicture(path, fault, "Save one still picture of it, or remove it.")
            yield opened
    except Pillow.DecompressionBombError as error:
        raise UnreadablePicture(path, "has more than 178 million pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadablePicture(path, "is not a readable image") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError) as error:
        raise UnreadablePicture(path, f"cannot be read ({error})") from error


@contextmanager
def quiet_pillow() -> Iterator[None]:
    """Without its warnings of large pictures and odd metadata. Enter it before starting any threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


def orientation_of(opened: Pillow.Image) -> int:
    stated = opened.getexif().get(ExifTags.Base.Orientation, 1)
    return int(stated) if stated in range(2, 9) else 1


def as_seen(opened: Pillow.Image) -> Pillow.Image:
    """In 8-bit sRGB, with nothing of the file but its pixels."""
    profile = foreign_profile(opened)
    ImageOps.exif_transpose(opened, in_place=True)
    picture = eight_bit(opened)
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    colours = _in_srgb(picture.convert("RGBA") if alpha else picture, profile)
    if alpha:
        colours = Pillow.composite(colours, Pillow.new("RGB", colours.size, _ground(colours, alpha)), alpha)
    colours.info.clear()
    return colours


def foreign_profile(opened: Pillow.Image) -> ImageCms.ImageCmsProfile | None:
    """The file's colour profile, unless it is sRGB. A damaged one counts as none, as it does in browsers."""
    with suppress(OSError, ImageCms.PyCMSError):
        if content := opened.info.get("icc_profile"):
            profile = ImageCms.ImageCmsProfile(io.BytesIO(content))
            return None if "sRGB" in ImageCms.getProfileDescription(profile) else profile
    return None


def eight_bit(picture: Pillow.Image, *, stretch: bool = False) -> Pillow.Image:
    """Pillow's own conversion clips deeper greys at 255. `stretch` makes the lightest of them white."""
    if picture.mode != "F" and not picture.mode.startswith("I"):
        return picture
    deep = np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0).clip(min=0)
    lightest = deep.max() or 1
    white = lightest if stretch else next((each for each in _WHITES if each >= lightest), lightest)
    return Pillow.fromarray(np.rint(deep * (255 / white)).astype(np.uint8))


def _in_srgb(picture: Pillow.Image, profile: ImageCms.ImageCmsProfile | None) -> Pillow.Image:
    if profile:
        with suppress(ImageCms.PyCMSError):  # a profile for another kind of picture
            mode = {"GRAY": "L", "CMYK": "CMYK"}.get(profile.profile.xcolor_space, "RGB")
            if picture.mode == mode or mode == "RGB":
                srgb = ImageCms.createProfile("sRGB")
                transform = ImageCms.buildTransform(profile, srgb, mode, "RGB")
                return transform.apply(picture.convert(mode))
    return picture.convert("RGB")


def _ground(colours: Pillow.Image, alpha: Pillow.Image) -> str:
    """White, as on a page, unless nearly all that is drawn would vanish on it."""
    opacity = np.asarray(alpha)
    drawn = np.asarray(colours.convert("L"))[opacity > opacity.max() / 2]
    return "black" if drawn.size and (drawn > _PALE).mean() > 0.99 else "white"
