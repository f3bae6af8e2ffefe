"""The font of text in pictures. It is matplotlib's, which covers more scripts than Pillow's."""

from pathlib import Path

from PIL import ImageFont

_UNASSIGNED = "\U0010ffff"


def font_of(size: int) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf", size)


def can_write(text: str) -> bool:
    """False where a letter would come out as an empty box, as Chinese ones do."""
    font = font_of(16)
    box = bytes(font.getmask(_UNASSIGNED))
    return all(bytes(font.getmask(letter)) != box for letter in text)
