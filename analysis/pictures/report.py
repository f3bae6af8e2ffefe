"""The report's sections on maps by picture."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image as Pillow

from attention_mnist.analysis.pictures.agreement import (
    ENOUGH,
    MOST_PICTURES,
    MOST_VIEWERS,
    ORDERS,
    spread_over,
)
from attention_mnist.analysis.pictures.drawing import data_url, overlay
from attention_mnist.analysis.pictures.findings import PictureMaps, described
from attention_mnist.analysis.pictures.measured import Measured
from attention_mnist.analysis.pictures.replays import replays_of
from attention_mnist.analysis.report.blocks import Block, Chart, Gallery, Notice, Picture, Section
from attention_mnist.analysis.report.style import NARROW_IN, WIDTH_IN, look, new_figure, short
from attention_mnist.core.wording import counted

# These are shared among the conditions, so that a report of any study stays within a few megabytes.
MOST_MAPS = 120
MOST_REPLAYS = 6
MAP_PX = 360

_CURVES = {
    "between_groups": ("Between two separate groups", "Viewers in each group", "Correlation"),
    "correlation": ("With the other source", "Viewers", "Correlation"),
    "nss": ("At the other source's points", "Viewers", "NSS"),
}


def map_sections(found: PictureMaps) -> Iterator[Section]:
    if not found.sources:
        return
    yield Section("Maps by picture", [*map(Notice, found.notes), *_overview(found.parts)])
    for part in found.parts:
        yield Section(f"Maps: {part.title}", list(_gallery(part, found.parts)))
    studies = [each.data for each in found.sources if each.data and not each.data.has_cell_measures]
    each_gets = min(max(MOST_REPLAYS // max(len(studies), 1), 1), 3)
    replays = [
        Section(data.name, [shown]) for data in studies if (shown := replays_of(data, each_gets)).trials
    ]
    if replays:
        yield Section(
            "Replays", ["What was on the screen. The newest glimpse is outlined in orange.", *replays]
        )


def _overview(parts: Sequence[Measured]) -> Iterator[Block]:
    if not parts:
        return
    yield pd.DataFrame(map(_row, parts)).fillna("–")
    yield from (f"{part.points.name}: {part.advice}" for part in parts if part.advice)
    if drawn := [part for part in parts if len(part.by_viewers)]:
        yield Chart(
            "agreement-by-viewers",
            _curves(drawn),
            f"Means over {ORDERS} random draws of each picture's viewers (at most {MOST_VIEWERS}), and "
            f"over the pictures (at most {MOST_PICTURES}). At the dashed line of {ENOUGH:.2f}, a group's map "
            f"correlates at about {ENOUGH**0.5:.2f} with that of an endless crowd.",
        )
    yield (
        "A map counts the points on each pixel and smooths them by a Gaussian of σ, with zeros beyond the "
        "edges. A study's points are the glimpses that people placed in usable trials."
    )
    if any(part.shared for part in parts):
        yield (
            "Correlation is Pearson's between the two sources' maps. NSS is the mean z-score of the first "
            "source's map at the other's points. Both are means over the pictures that both sources have."
        )


def _row(part: Measured) -> dict[str, str]:
    row, table = {"Source": part.title, "Maps": described(part)}, part.by_picture
    if part.shared:
        row |= {"Correlation": f"{table['correlation'].mean():z.3f}", "NSS": f"{table['nss'].mean():z.3f}"}
    return row


def _curves(parts: Sequence[Measured]) -> Figure:
    names = [name for name in _CURVES if any(part.by_viewers[name].notna().any() for part in parts)]
    width_in = WIDTH_IN if len(names) > 1 else NARROW_IN + 0.7
    figure = new_figure("Agreement against the number of viewers", 2.5 + 0.18 * len(parts), width_in)
    lines = {}
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for index, part in enumerate(parts):
            table = part.by_viewers.dropna(subset=name)
            [lines[short(part.title, 70)]] = axes.plot(
                table["viewers"], table[name], markevery=len(table) // 15 + 1, **look(index)
            )
        if name == "between_groups":
            axes.axhline(ENOUGH, color="#555555", linestyle="--", linewidth=0.8)
        title, x_label, y_label = _CURVES[name]
        low, high = axes.get_ylim()
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        axes.set(
            xlim=(0, axes.get_xlim()[1] + 0.5), ylim=(min(low, 0), high * 1.1 if name == "nss" else 1.02)
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    figure.legend(lines.values(), lines.keys(), loc="outside lower left")
    return figure


def _gallery(part: Measured, parts: Sequence[Measured]) -> Iterator[Block]:
    names = list(part.shared or part.points.viewed)
    most = max(MOST_MAPS // len(parts) // (2 if part.against else 1), 2)
    # Conditions show the same pictures where they can, so that their maps can be compared.
    common = [name for name in names if all(name in each.points.viewed for each in parts)]
    chosen = spread_over(common if len(names) > most and len(common) >= most else names, most)
    words = ["Each map runs from dark, for no points, to pale yellow at its own peak."]
    if part.against:
        words.append(f"Of each pair, the upper is {part.points.name} and the lower {part.against.name}.")
    if len(chosen) < len(names):
        words.append(
            f"These are {len(chosen)} of {len(names):,} pictures, taken at even steps. "
            "--tables gives the figures of all, and the export of a study has every map."
        )
    yield " ".join(words)
    yield Gallery([_tile(part, name) for name in chosen])


def _tile(part: Measured, name: str) -> Picture:
    viewed, other = part.points.viewed[name], part.shared.get(name)
    picture = part.points.pictures[name].thumbnail(MAP_PX)
    drawn = [np.asarray(overlay(picture, each.coarse_map(part.sigma_px))) for each in (viewed, other) if each]
    facts = [counted(viewed.viewers, "viewer")] * part.points.has_viewers + [
        counted(len(viewed.pixels), "point")
    ]
    if other:
        row = part.by_picture.set_index("image").loc[name]
        facts += [f"correlation {row['correlation']:z.2f}", f"NSS {row['nss']:z.2f}"]
        drawn.insert(1, np.full_like(drawn[0][:4], 255))
    return Picture(data_url(Pillow.fromarray(np.vstack(drawn)), "jpeg"), f"{name}: {', '.join(facts)}")
