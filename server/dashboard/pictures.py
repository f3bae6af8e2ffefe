"""Small pictures, drawn without matplotlib and written into the page."""

import base64
import io
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_mnist.analysis.measures.counts import Counts
from attention_mnist.analysis.measures.maps import smooth
from attention_mnist.core.task import Mask

# Lightness rises all the way, so the order reads without colour vision. The legend in dashboard.css matches.
_HEAT = np.array([(8, 6, 24), (84, 22, 120), (186, 56, 110), (250, 140, 70), (252, 250, 190)])
_PALETTE = bytes(
    np.transpose([np.interp(np.linspace(0, 4, 256), range(5), channel) for channel in _HEAT.T])
    .astype(np.uint8, order="C")
    .data
)


def grey_picture(image: NDArray[Any]) -> str:
    return _data_url(image.astype(np.uint8).tobytes(), image.shape, None)


def heat_picture(clicks: Counts) -> str:
    heat = smooth(clicks)
    return _data_url((255 * heat / (heat.max() or 1)).astype(np.uint8).tobytes(), clicks.shape, _PALETTE)


def outline(revealed: Mask) -> str:
    """An SVG path, in cells, around what is revealed."""
    padded = np.pad(revealed, 1)
    across = np.argwhere(np.diff(padded[:, 1:-1], axis=0)).tolist()
    down = np.argwhere(np.diff(padded[1:-1], axis=1)).tolist()
    return "".join([f"M{col} {row}h1" for row, col in across] + [f"M{col} {row}v1" for row, col in down])


@lru_cache(maxsize=1024)
def _data_url(cells: bytes, shape: tuple[int, int], palette: bytes | None) -> str:
    from PIL import Image

    picture, png = Image.frombytes("L", shape[::-1], cells), io.BytesIO()
    if palette:
        picture.putpalette(palette)
        picture = picture.convert("RGB")
    picture.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
