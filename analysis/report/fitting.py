"""What keeps tables and figures whole and legible, on paper and on a phone."""

import math
import re

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

SMALLEST_LABEL_PX = 11
# This many columns of words this long fill a printed page.
MOST_COLUMNS = 7
LONGEST_WORD = 14
_ONE_LINE = 28  # characters


def least_width_px(figure: Figure) -> int:
    """The width at which a drawn figure's smallest label can still be read."""
    sizes_pt = [text.get_fontproperties().get_size() for text in figure.findobj(Text) if text.get_text()]
    return math.ceil(figure.get_figwidth() * 72 * SMALLEST_LABEL_PX / min(sizes_pt, default=math.inf))


def bands(table: pd.DataFrame) -> list[pd.DataFrame]:
    """A table with too many columns as several, each of which starts with the first column."""
    if table.shape[1] <= MOST_COLUMNS:
        return [table]
    rest = np.arange(1, table.shape[1])
    return [table.iloc[:, [0, *band]] for band in np.array_split(rest, -(-len(rest) // (MOST_COLUMNS - 1)))]


def cell_classes(text: str) -> str:
    """`short` stays on one line on a screen. Only `breakable` may be split inside a word, so no number is."""
    is_breakable = any(len(word) > LONGEST_WORD for word in re.split(r"[\s_|]", text))
    return " ".join(["short"] * (len(text) < _ONE_LINE) + ["breakable"] * is_breakable)
