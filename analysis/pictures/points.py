"""Clicks or fixations by picture, whether they come from a study or from anyone's table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from attention_mnist.analysis.pictures import maps
from attention_mnist.analysis.pictures.drawing import shown
from attention_mnist.analysis.pictures.maps import Floats, Size
from attention_mnist.analysis.sets import centre_px

if TYPE_CHECKING:
    from attention_mnist.analysis.dataset import Dataset
    from attention_mnist.analysis.sets import SetInfo


class Picture(NamedTuple):
    size: Size
    thumbnail: Callable[[int], Pillow.Image]  # given its longest side


class Viewed(NamedTuple):
    """The points on one picture."""

    size: Size
    pixels: Floats  # point × (x, y)
    viewer: NDArray[np.int64]  # the same number for one person's points

    @property
    def viewers(self) -> int:
        return len(np.unique(self.viewer))

    def sigma(self, sigma_px: float | None) -> float:
        return sigma_px or maps.default_sigma_px(self.size)

    def map(self, sigma_px: float | None = None) -> Floats:
        x_px, y_px = self.pixels.T
        return maps.picture_map(x_px, y_px, **self.size._asdict(), sigma_px=sigma_px)

    def coarse_map(self, sigma_px: float | None = None) -> Floats:
        sigma_px = self.sigma(sigma_px)
        return maps.map_on(maps.coarse_axes(self.size, sigma_px), self.pixels, sigma_px)


@dataclass(frozen=True, eq=False, repr=False)
class Points:
    """Those of one source and condition."""

    name: str
    kind: str
    viewed: Mapping[str, Viewed]  # only the pictures that have points
    pictures: Mapping[str, Picture]
    condition: str = ""
    has_viewers: bool = True
    notes: tuple[str, ...] = ()
    data: "Dataset | None" = None  # the trials behind them


def points_of(part: "Dataset") -> Points:
    """The glimpses that people placed in the usable trials of one of a Dataset's `parts()`."""
    data = part if part.kind == "model" else part.usable()
    trials, free = data.trials, ~data.episodes["fixed"].to_numpy()
    trial = data.trial_positions()[free]
    pixels = centre_px(data.episodes[["col", "row"]].to_numpy()[free].astype(np.float64), part.set.cell_px)
    sizes = part.trials[["stimulus", "width_px", "height_px"]].drop_duplicates("stimulus")
    pictures = {
        name: Picture(Size(*size), partial(_thumbnail, part.set, name, Size(*size)))
        for name, *size in sizes.itertuples(index=False)
    }
    # Nobody sees a picture twice, so on one picture a trial is a viewer.
    stimulus = trials["stimulus"].cat
    viewed = by_picture(list(stimulus.categories), stimulus.codes.to_numpy()[trial], pixels, trial, pictures)
    return Points(part.name, part.kind, viewed, pictures, part.condition, data=part)


def by_picture(
    names: list[str],
    picture: NDArray[np.integer],
    pixels: Floats,
    viewer: NDArray[np.int64],
    pictures: Mapping[str, Picture],
) -> dict[str, Viewed]:
    """`picture` indexes `names`, with an entry for each point."""
    order = np.argsort(picture, kind="stable")
    groups = np.split(order, np.searchsorted(picture[order], np.arange(1, len(names))))
    return {
        name: Viewed(pictures[name].size, pixels[rows], viewer[rows])
        for name, rows in zip(names, groups, strict=False)
        if len(rows)
    }


def _thumbnail(info: "SetInfo", name: str, size: Size, longest_px: int) -> Pillow.Image:
    item = info.item(name)
    if item and info.is_picture:
        return item.picture.thumbnail(longest_px)
    # A source without its pixels gets plain grey.
    return shown(item.image if item else np.full((1, 1), 128, dtype=np.uint8), size, longest_px)
