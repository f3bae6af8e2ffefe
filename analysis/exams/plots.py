"""The figure of an exam's takers."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from attention_mnist.analysis.exams.measures import BLIND
from attention_mnist.analysis.report.style import NARROW_IN, look, new_figure, short


def accuracy_by_kind(rows: pd.DataFrame) -> Figure:
    """`rows` are those of one comparison."""
    kinds, takers = list(rows["kind"].unique()), list(rows["taker"].unique())
    height_in = 0.9 + len(kinds) * (0.15 + 0.08 * len(takers)) + 0.17 * len(takers)
    figure = new_figure("Accuracy by kind of question", height_in, NARROW_IN)
    axes = figure.subplots()
    for index, taker in enumerate(takers):
        own = rows[rows["taker"] == taker]
        style = {"color": "0.4", "marker": "x"} if taker == BLIND else look(index)
        place = own["kind"].map(kinds.index) + (index - (len(takers) - 1) / 2) * 0.7 / len(takers)
        axes.hlines(place, own["low"], own["high"], color=style["color"], linewidth=1)
        axes.plot(own["accuracy"], place, linestyle="", label=short(taker, 48), **style)
    axes.axvline(0.5, color="0.7", linestyle="--", linewidth=0.8, zorder=0)
    axes.set(xlabel="Right answers", xlim=(0, 1.02), ylim=(len(kinds) - 0.5, -0.5))
    axes.set_yticks(range(len(kinds)), kinds)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower left")
    return figure
