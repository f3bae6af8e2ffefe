"""Figures made of many small pictures, drawn as one image so that they stay quick."""

from collections.abc import Sequence
from textwrap import fill

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from attention_mnist.analysis.measures.maps import ratio, smooth
from attention_mnist.analysis.measures.summary import Measures
from attention_mnist.analysis.report.style import (
    HEAT,
    NARROW_IN,
    TALLEST_IN,
    WIDTH_IN,
    new_figure,
    short,
    source_label,
)
from attention_mnist.analysis.sets import SetInfo

MOST_COLUMNS = 13
_NO_CLICKS = 235  # a light grey


def side_by_side(family: Sequence[Measures]) -> Figure:
    from_episode = max(part.sample.first_free_episode for part in family)
    rows = [(part.data.name, part.click_maps(from_episode=from_episode).sum(axis=1)) for part in family]
    with_means = next((part for part in family if part.data.set.class_means is not None), family[0])
    return maps_by_class("Where the clicks go", with_means.data.set, rows)


def before_and_after(part: Measures) -> Figure:
    rows = [
        ("Until recognised", part.click_maps("before").sum(axis=1)),
        ("Afterwards", part.click_maps("after").sum(axis=1)),
    ]
    return maps_by_class(f"Clicks before and after recognition: {part.data.name}", part.data.set, rows)


def maps_by_class(title: str, info: SetInfo, rows: Sequence[tuple[str, np.ndarray]]) -> Figure:
    """A column for each class, and a row for its mean image and for each named stack of click counts."""
    names = [fill(source_label(name, 62).replace("|", ", "), 16) for name, _ in rows]
    tiles = [_heat(counts) for _, counts in rows]
    if info.class_means is not None:
        names, tiles = ["Mean image", *names], [_grey(info.class_means), *tiles]
    bands = np.array_split(np.arange(len(info.classes)), -(-len(info.classes) // MOST_COLUMNS))
    tile_in = min((WIDTH_IN - 1.1) / len(bands[0]), 0.9) * info.rows / info.cols
    figure = new_figure(title, 0.8 + len(bands) * (len(tiles) * tile_in + 0.22))
    all_axes = figure.subplots(len(bands), squeeze=False)[:, 0]
    for axes, band in zip(all_axes, bands, strict=True):
        draw_tiles(axes, np.stack(tiles)[:, band], names, [short(info.classes[index], 9) for index in band])
    _heat_scale(figure, list(all_axes))
    return figure


def by_episode(part: Measures) -> Figure:
    info, first, last = part.data.set, part.sample.first_free_episode, part.sample.longest
    episodes = np.unique(np.linspace(first, last, MOST_COLUMNS).round().astype(int))
    shown = np.unique(part.sample.label)
    tile_in = min((WIDTH_IN - 0.6) / len(episodes), 0.7) * info.rows / info.cols
    tile_in = min(tile_in, (TALLEST_IN - 1.15) / len(shown))
    width_in = max(NARROW_IN, 0.6 + len(episodes) * tile_in * info.cols / info.rows)
    title = f"Clicks by class and episode: {part.data.name}"
    figure = new_figure(title, 1.15 + len(shown) * tile_in, width_in)
    axes, tiles = figure.subplots(), _heat(part.click_maps()[shown][:, episodes - 1])
    draw_tiles(axes, tiles, [short(info.classes[index]) for index in shown], list(map(str, episodes)))
    axes.set(xlabel="Episode", ylabel="True class")
    axes.xaxis.set_label_position("top")
    _heat_scale(figure, [axes])
    return figure


def draw_tiles(axes: Axes, tiles: np.ndarray, row_names: Sequence[str], column_names: Sequence[str]) -> None:
    """Draws RGB tiles, indexed row × column × y × x, with thin gaps between them."""
    gap = max(1, tiles.shape[3] // 27)
    spaced = np.pad(tiles, [(0, 0), (0, 0), (0, gap), (0, gap), (0, 0)], constant_values=255)
    down, across, height, width, _ = spaced.shape
    axes.imshow(spaced.transpose(0, 2, 1, 3, 4).reshape(down * height, across * width, 3))
    axes.set_yticks((np.arange(down) + 0.5) * height - gap, row_names)
    axes.set_xticks((np.arange(len(column_names)) + 0.5) * width - gap, column_names)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def _heat(counts: np.ndarray) -> np.ndarray:
    maps = smooth(counts)
    scaled = ratio(maps, maps.max(axis=(-2, -1), keepdims=True))
    colours = mpl.colormaps[HEAT](np.nan_to_num(scaled), bytes=True)[..., :3]
    return np.where(np.isnan(scaled)[..., None], np.uint8(_NO_CLICKS), colours)


def _grey(images: np.ndarray) -> np.ndarray:
    return np.stack([np.rint(images).astype(np.uint8)] * 3, axis=-1)


def _heat_scale(figure: Figure, axes: list[Axes]) -> None:
    figure.colorbar(
        ScalarMappable(cmap=HEAT),
        ax=axes,
        location="bottom",
        shrink=2.2 / figure.get_figwidth(),
        aspect=30,
        pad=0.06 / figure.get_figheight(),
        ticks=[0, 0.5, 1],
        format=PercentFormatter(1),
        label="Density of clicks, relative to each map's peak",
    )
