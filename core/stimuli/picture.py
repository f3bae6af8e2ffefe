"""A full-size picture as a set keeps it: a JPEG or PNG file with no metadata, which is read when needed."""

import hashlib
import io
import re
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image as Pillow

from attention_mnist.core.stimuli.picture_files import (
    JPEG_FORMATS,
    UnreadablePicture,
    as_seen,
    foreign_profile,
    opened_picture,
    orientation_of,
)
from attention_mnist.core.task import Image

MAX_SIDE_PX = 4096
CACHE_BYTES = 80 * 2**20  # of decoded pixels, in each process
LEAST_CACHED, MOST_CACHE_BYTES = 20, 256 * 2**20  # large pictures get more room, being slow to decode again
JPEG_QUALITY = 95
OVERSIZED = f"more than {MAX_SIDE_PX:,} px a side"

Suffix = Literal["jpg", "png"]

_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # the others occur within compressed data
_END, _JFIF, _ADOBE, _COMMENT = 0xD9, 0xE0, 0xEE, 0xFE


@dataclass(frozen=True, eq=False)
class Picture:
    digest: str  # of its content
    width_px: int
    height_px: int
    suffix: Suffix
    content: Callable[[], bytes] = field(repr=False)

    @classmethod
    def from_file(cls, path: Path, max_px: int | None = None) -> "Picture":
        """It is scaled down to at most `max_px` a side. Without that, one over the limit is refused."""
        with opened_picture(path) as opened:
            if max_px is None and max(opened.size) > MAX_SIDE_PX:
                size = "{:,}×{:,}".format(*opened.size)
                raise UnreadablePicture(path, f"is {size}, {OVERSIZED}", "Save it smaller.")
            longest_px = min(max_px or MAX_SIDE_PX, MAX_SIDE_PX)
            is_jpeg = opened.format in JPEG_FORMATS
            if is_jpeg and max(opened.size) <= longest_px and _needs_no_change(opened):
                content = _without_metadata(path.read_bytes())
                _decoded(content, longest_px=1)  # quick, and yet it finds a file that is cut short
                return cls._holding(content, opened.size, "jpg")
            opened.draft(None, (longest_px, longest_px))  # a huge JPEG is never held whole
            seen = as_seen(opened)
            seen.thumbnail((longest_px, longest_px), Pillow.Resampling.LANCZOS)
            return cls._encoding(seen, "jpg" if is_jpeg else "png")

    @classmethod
    def from_pixels(cls, pixels: Image) -> "Picture":
        """From grey or RGB values, which are kept exactly."""
        return cls._encoding(Pillow.fromarray(pixels).convert("RGB"), "png")

    @classmethod
    def _encoding(cls, picture: Pillow.Image, suffix: Suffix) -> "Picture":
        file = io.BytesIO()
        if suffix == "jpg":
            picture.save(file, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
        else:
            picture.save(file, "PNG", compress_level=2)
        return cls._holding(file.getvalue(), picture.size, suffix)

    @classmethod
    def _holding(cls, content: bytes, size: tuple[int, int], suffix: Suffix) -> "Picture":
        return cls(digest_of(content), size[0], size[1], suffix, lambda: content)

    @property
    def media_type(self) -> str:
        return "image/jpeg" if self.suffix == "jpg" else "image/png"

    @property
    def pixels(self) -> Image:
        """Rows × columns × (red, green, blue), read-only. Keep it no longer than you need it."""
        return _CACHE.pixels_of(self)

    def thumbnail(self, longest_px: int) -> Pillow.Image:
        """It is quicker than `pixels`, and leaves the cache to the trials that are under way."""
        small = _decoded(self.content(), longest_px)
        small.thumbnail((longest_px, longest_px))
        return small


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class _Cache:
    """The pictures that were last used."""

    def __init__(self) -> None:
        self._pixels: OrderedDict[str, Image] = OrderedDict()
        self._lock, self._decoding = threading.Lock(), threading.Lock()

    def pixels_of(self, picture: Picture) -> Image:
        with self._lock:
            if picture.digest in self._pixels:
                self._pixels.move_to_end(picture.digest)
                return self._pixels[picture.digest]
        content = picture.content()
        with self._decoding:  # one at a time, since decoding takes three times a picture's own memory
            pixels = np.asarray(_decoded(content))
        with self._lock:
            self._pixels[picture.digest] = pixels
            held = sum(each.nbytes for each in self._pixels.values())
            while held > (CACHE_BYTES if len(self._pixels) > LEAST_CACHED else MOST_CACHE_BYTES):
                held -= self._pixels.popitem(last=False)[1].nbytes
        return pixels


_CACHE = _Cache()


def _decoded(content: bytes, longest_px: int | None = None) -> Pillow.Image:
    with Pillow.open(io.BytesIO(content), formats=("JPEG", "PNG")) as opened:
        if longest_px:
            opened.draft("RGB", (longest_px, longest_px))
        opened.load()
        return opened if opened.mode == "RGB" else opened.convert("RGB")


def _needs_no_change(opened: Pillow.Image) -> bool:
    return opened.mode in ("RGB", "L") and orientation_of(opened) == 1 and not foreign_profile(opened)


def _without_metadata(jpeg: bytes) -> bytes:
    """The same compressed pixels, without EXIF, XMP, comments, previews or whatever follows the picture."""
    kept, at, in_scan = [jpeg[:2]], 2, False
    while found := _MARKER.search(jpeg, at):
        start, kind = found.start(), jpeg[found.start() + 1]
        if in_scan:
            kept.append(jpeg[at:start])
        if kind == _END:
            return b"".join([*kept, found[0]])
        at, in_scan = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4]), kind == 0xDA
        body = jpeg[start + 4 : at]
        # These two say how the colours are coded. The first may go on to a preview.
        if kind == _JFIF and body.startswith(b"JFIF\0"):
            kept.append(b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0")
        elif kind == _ADOBE and body.startswith(b"Adobe"):
            kept.append(b"\xff\xee\0\x0e" + body[:12].ljust(12, b"\0"))
        elif not _JFIF <= kind <= _COMMENT:
            kept.append(jpeg[start:at])
    return b"".join([*kept, jpeg[at:]])
