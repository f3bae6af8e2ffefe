"""Maps as pictures, drawn without matplotlib."""

import base64
import io

import numpy as np
from PIL import Image as Pillow
from PIL import ImageEnhance

from attention_mnist.analysis.pictures.maps import Floats, Size
from attention_mnist.core.task import Image

# Lightness rises all the way, so the order reads without colour vision. The legend in dashboard.css matches.
_RAMP = np.array([(8, 6, 24), (84, 22, 120), (186, 56, 110), (250, 140, 70), (252, 250, 190)])
_COLOURS = np.transpose([np.interp(np.linspace(0, 4, 256), range(5), each) for each in _RAMP.T])
# Enough of the picture shows through everywhere to tell what was looked at.
_OPACITY = np.interp(np.arange(256), [0, 100, 255], [100, 150, 185])
_PALETTE = np.column_stack([_COLOURS, _OPACITY]).astype(np.uint8)
_SATURATION = 0.25  # of the picture, whose own reds and yellows could pass for the map's


def heat_layer(heat: Floats) -> Pillow.Image:
    """A map in colour, scaled to its own peak, and clear enough to lie over its picture."""
    return Pillow.fromarray(_PALETTE[(255 * heat / (heat.max() or 1)).astype(np.uint8)])


def overlay(image: Image | Pillow.Image, heat: Floats) -> Pillow.Image:
    """The map over the picture, at the picture's size."""
    picture = (Pillow.fromarray(image) if isinstance(image, np.ndarray) else image).convert("RGBA")
    picture = ImageEnhance.Color(picture).enhance(_SATURATION)
    layer = heat_layer(heat).resize(picture.size, Pillow.Resampling.BILINEAR)
    return Pillow.alpha_composite(picture, layer).convert("RGB")


def shown(image: Image, size: Size, longest_px: int) -> Pillow.Image:
    """An image as it looks on a canvas of this size, scaled down to `longest_px`. Cells stay sharp."""
    picture = Pillow.fromarray(image).resize(size, Pillow.Resampling.NEAREST).convert("RGB")
    picture.thumbnail((longest_px, longest_px))
    return picture


def encoded(picture: Pillow.Image, format: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, format, quality=80)
    return file.getvalue()


def data_url(picture: Pillow.Image, format: str) -> str:
    return f"data:image/{format};base64,{base64.b64encode(encoded(picture, format)).decode()}"
