"""Figures of contrasts and of power."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from attention_mnist.analysis.report.style import COLOURS, NARROW_IN, look, new_figure, short
from attention_mnist.analysis.wording import FORMATS, TITLES

_MOST_ROWS = 18  # in one figure


def difference_figures(source: str, rows: Sequence[Mapping[str, Any]]) -> Iterator[Figure]:
    """A panel for each measure, with a line for each comparison's `label`."""
    labels, measures = (list(dict.fromkeys(row[key] for row in rows)) for key in ("label", "measure"))
    for start in range(0, len(labels), _MOST_ROWS):
        shown = labels[start : start + _MOST_ROWS]
        figure = new_figure(f"Differences between levels: {source}", 1.2 + 0.36 * len(shown))
        panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
        for axes, measure in zip(panels, measures, strict=True):
            axes.axvline(0, color="0.4", linestyle="--", linewidth=0.8)
            for row in (row for row in rows if row["measure"] == measure and row["label"] in shown):
                place, style = shown.index(row["label"]), look("by" in row)
                axes.hlines(place, row["low"], row["high"], color=style["color"])
                axes.plot(row["difference"], place, **style)
            is_share = FORMATS[measure].endswith("%")
            axes.set(
                title=TITLES[measure].replace(" to ", "\nto "),
                xlabel="Percentage points" if is_share else "Difference",
            )
            axes.xaxis.set_major_locator(MaxNLocator(3))
            axes.margins(x=0.15)
            if is_share:
                axes.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
        names = ["\n× ".join(short(line, 32) for line in label.split(" × ")) for label in shown]
        panels[0].set_yticks(range(len(shown)), names)
        panels[0].set_ylim(len(shown) - 0.4, -0.6)
        yield figure


def power_curve(title: str, curve: pd.DataFrame, wanted: float) -> Figure:
    figure = new_figure(title, 2.7, NARROW_IN)
    axes = figure.subplots()
    axes.axhline(wanted, color="0.4", linestyle="--", linewidth=0.8)
    axes.plot(curve["participants"], curve["power"], color=COLOURS[0], marker="o")
    axes.set(xlabel="Participants who finish", ylabel="Power", xlim=(0, None), ylim=(0, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
