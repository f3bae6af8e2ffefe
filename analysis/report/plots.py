"""Figures of curves and counts."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from attention_mnist.analysis import paper
from attention_mnist.analysis.measures.summary import EFFICIENCY, Measures
from attention_mnist.analysis.report.style import (
    COLOURS,
    NARROW_IN,
    WIDTH_IN,
    look,
    new_figure,
    short,
    source_label,
)
from attention_mnist.analysis.wording import interval

_CURVES = {
    "accuracy": ("Accuracy", "Exactly right"),
    "set_size": ("Set size", "Classes chosen"),
    "duration_s": ("Duration", "Seconds, click to click"),
    "area_revealed": ("Area revealed", "Share of the image"),
}
_UNITS = {"samples_to_recognise": "Samples", "seconds_to_recognise": "Seconds", "area_seen": "Area seen"}
_PAPER_LINE = Line2D([], [], color="0.4", linestyle="--", linewidth=0.8, label="The paper, all classes")


def by_episode(family: Sequence[Measures]) -> Figure:
    figure = new_figure("Recognition, episode by episode", 2.3 + _legend_height_in(family))
    names = [name for name in _CURVES if name != "duration_s" or _is_timed(family)]
    for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
        title, unit = _CURVES[name]
        for index, part in enumerate(family):
            curve, style = part.curve(name), look(index)
            axes.fill_between(curve.index, curve["low"], curve["high"], color=style["color"], alpha=0.2, lw=0)
            axes.plot(curve.index, curve["value"], **style)
        axes.set(title=title, xlabel="Episode", ylabel=unit)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 3, 5, 10]))
        if name != "set_size":
            axes.set_ylim(0, 1.03 if name == "accuracy" else None)
        if name in ("accuracy", "area_revealed"):
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _legend(figure, family)
    return figure


def by_class(family: Sequence[Measures]) -> Figure:
    classes = family[0].data.set.classes
    theirs = {paper.figures_for(part.data.set, part.data.rules) for part in family}
    known = theirs.pop() if len(theirs) == 1 else None
    names = [name for name in EFFICIENCY if name != "seconds_to_recognise" or _is_timed(family)]
    figure = new_figure(
        "What it takes to recognise each class", 0.75 + 1.1 * len(names) + _legend_height_in(family)
    )
    all_axes = figure.subplots(len(names), sharex=True)
    for axes, name in zip(all_axes, names, strict=True):
        for index, part in enumerate(family):
            rows = part.by_class[part.by_class["measure"] == name]
            place = np.arange(len(classes)) + (index - (len(family) - 1) / 2) * 0.6 / len(family)
            axes.vlines(place, rows["low"], rows["high"], color=look(index)["color"], linewidth=1)
            axes.plot(place, rows["value"], linestyle="", **look(index))
        if known:
            axes.axhline(getattr(known, name), color="0.4", linestyle="--", linewidth=0.8)
        axes.set(ylabel=_UNITS[name], xlim=(-0.5, len(classes) - 0.5), ylim=(0, axes.get_ylim()[1] * 1.05))
    all_axes[-1].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _class_ticks(all_axes[-1], classes, "True class")
    figure.align_ylabels()
    _legend(figure, family, [_PAPER_LINE] if known else [])
    return figure


def confusion(part: Measures) -> Figure:
    classes, last = part.data.set.classes, max(part.sample.longest, 1)
    shares = part.confusion["value"].to_numpy().reshape(len(classes), -1, len(classes))
    episodes = sorted({1, -(-last // 4), -(-last // 2), -(-3 * last // 4)})
    is_small = len(classes) <= 13 and max(map(len, classes)) <= 2
    figure = new_figure(f"Which classes are chosen: {part.data.name}", 2.3 if is_small else WIDTH_IN - 0.3)
    grid = figure.subplots(*((1, 4) if is_small else (2, 2)), sharey=True)
    for axes in grid.flat[len(episodes) :]:
        axes.set_visible(False)
    for axes, episode in zip(grid.flat, episodes, strict=False):
        image = axes.imshow(shares[:, episode - 1], cmap="Blues", vmin=0, vmax=1)
        axes.set_title(f"Episode {episode}")
        axes.set_yticks(range(len(classes)), map(short, classes))
        _class_ticks(axes, classes, "Chosen class")
        axes.tick_params(length=0, labelsize=min(8, (95 if is_small else 185) / len(classes)))
        axes.spines[:].set(visible=True, color="0.8")
    grid.flat[0].set_ylabel("True class")
    figure.colorbar(image, ax=grid, shrink=0.75, label="Share of choices", format=PercentFormatter(1))
    return figure


def confusion_and_duration(part: Measures) -> Figure:
    figure = new_figure(f"Doubt and time: {part.data.name}", 2.9, NARROW_IN)
    axes = figure.subplots()
    last = part.sample.longest
    size, time = part.curve("set_size").iloc[: last - 1], part.curve("duration_s").iloc[1:last]
    axes.hlines(time["value"], size["low"], size["high"], color=COLOURS[0], alpha=0.3, linewidth=0.8)
    axes.vlines(size["value"], time["low"], time["high"], color=COLOURS[0], alpha=0.3, linewidth=0.8)
    axes.plot(size["value"].to_numpy(), time["value"].to_numpy(), linestyle="", **look(0))
    for index in sorted({0, 1, 2, len(size) - 1}):
        point = (size["value"].iloc[index], time["value"].iloc[index])
        axes.annotate(str(index + 1), point, xytext=(3, 3), textcoords="offset points")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    whole, later = map(interval, part.confusion_and_duration.tail(2).to_dict("records"))
    axes.set(
        title=f"r = {whole}\nWithout episode 1, r = {later}",
        xlabel="Classes chosen in an episode, mean",
        ylabel="Seconds to the next click, mean",
    )
    return figure


def responses(part: Measures) -> Figure:
    figure = new_figure(f"Responses per stimulus: {part.data.name}", 2.1, NARROW_IN)
    axes, counts = figure.subplots(), part.responses["usable_trials"]
    step = max(1, (counts.max() - counts.min()) // 25)
    edges = np.arange(counts.min(), counts.max() + step + 1, step) - 0.5
    axes.hist(counts, edges.tolist(), color=COLOURS[0], rwidth=0.85)
    axes.set(xlabel="Usable trials", ylabel="Stimuli")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, nbins=6, min_n_ticks=1))
    return figure


def _is_timed(family: Sequence[Measures]) -> bool:
    return any(part.counted.episodes["duration_s"].notna().any() for part in family)


def _class_ticks(axes: Axes, classes: Sequence[str], title: str) -> None:
    rotation = 90 if max(map(len, classes)) > 2 else 0
    axes.set_xticks(range(len(classes)), map(short, classes), rotation=rotation)
    axes.set_xlabel(title)


def _legend_columns(family: Sequence[Measures]) -> int:
    longest = max(len(part.data.name) for part in family)
    return 3 if longest <= 28 else 2 if longest <= 46 else 1


def _legend_height_in(family: Sequence[Measures]) -> float:
    return 0.16 * -(-len(family) // _legend_columns(family))


def _legend(figure: Figure, family: Sequence[Measures], more: Sequence[Line2D] = ()) -> None:
    lines = [Line2D([], [], **look(index)) for index in range(len(family))]
    names = [
        *(source_label(part.data.name, 62) for part in family),
        *(str(line.get_label()) for line in more),
    ]
    figure.legend([*lines, *more], names, loc="outside lower left", ncols=_legend_columns(family))
