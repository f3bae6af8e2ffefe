"""Small pictures are written into the page. Full-size ones are left to `picture_routes`."""

from functools import lru_cache
from typing import Any

import numpy as np
from flask import url_for
from numpy.typing import NDArray
from PIL import Image as Pillow

from attention_mnist.analysis.measures.counts import Counts
from attention_mnist.analysis.measures.maps import smooth
from attention_mnist.analysis.pictures.drawing import data_url, heat_layer
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Mask


def picture_of(study: Study, tx: Transaction, set_id: int, name: str, side_px: int = 120) -> str:
    """The address of a stimulus's picture."""
    stimulus_set = study.stored_set(tx, set_id)
    item = stimulus_set.by_name[name]
    if not stimulus_set.board.is_picture:
        return grey_picture(item.image)
    return url_for(".thumbnail", set_id=set_id, side_px=side_px, name=name, digest=item.picture.digest[:12])


def grey_picture(image: NDArray[Any]) -> str:
    return _grey(image.astype(np.uint8).tobytes(), image.shape)


def heat_picture(clicks: Counts) -> str:
    return data_url(heat_layer(smooth(clicks)).convert("RGB"), "png")


def outline(revealed: Mask) -> str:
    """An SVG path, in cells, around what is revealed."""
    padded = np.pad(revealed, 1)
    across = np.argwhere(np.diff(padded[:, 1:-1], axis=0)).tolist()
    down = np.argwhere(np.diff(padded[1:-1], axis=1)).tolist()
    return "".join([f"M{col} {row}h1" for row, col in across] + [f"M{col} {row}v1" for row, col in down])


@lru_cache(maxsize=1024)
def _grey(cells: bytes, shape: tuple[int, int]) -> str:
    return data_url(Pillow.frombytes("L", shape[::-1], cells), "png")
