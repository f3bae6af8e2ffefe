"""How figures look: sized for a journal's page, in colours that colour-blind readers can tell apart."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

WIDTH_IN = 7.2
NARROW_IN = 3.5  # a journal's column, which also fits a phone
TALLEST_IN = 8.6  # leaves room for the caption on A4 and Letter
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito
MARKERS = "os^Dv<>P"
HEAT = "magma"

_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "figure.titlesize": 10,
    "figure.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.2,
    "legend.frameon": False,
    "image.interpolation": "none",
    "text.parse_math": False,  # names with $ stay text
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "attention-mnist",
    "savefig.dpi": 200,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and saved inside this."""
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(title: str, height_in: float, width_in: float = WIDTH_IN) -> Figure:
    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    # At the left, where a phone shows it without scrolling.
    figure.suptitle(title, wrap=True, x=0.01, horizontalalignment="left")
    return figure


def look(index: int) -> dict[str, Any]:
    """The colour and marker of a source."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def source_label(name: str, length: int) -> str:
    """Cut in the middle, since the end of a name says which condition it is, and whether it is simulated."""
    start = length // 5
    return name if len(name) <= length else f"{name[:start]}…{name[start + 1 - length :]}"


def short(name: str, length: int = 12) -> str:
    return name if len(name) <= length else name[: length - 1] + "…"
