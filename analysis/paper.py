"""What Baruah et al. (2023) report, for setting beside our figures."""

from typing import TYPE_CHECKING, NamedTuple

from attention_mnist.core.task import Rules

if TYPE_CHECKING:
    from attention_mnist.analysis.sets import SetInfo

AUTHORS = ("M. Baruah", "B. Banerjee", "A. Nagar", "R. Marois")
CITATION = (
    "M. Baruah, B. Banerjee, A. Nagar and R. Marois, Scientific Reports 13, 3305 (2023), "
    "doi:10.1038/s41598-023-29880-7"
)
DATA_CREDIT = f"AttentionMNIST responses: {CITATION}."
AREA_NOTE = (
    "Our area is the union of the patches up to the recognising episode, over all cells shown. On the "
    "authors' own digit file that is more than the paper's 11.3%, and no definition that we tried gives the "
    "paper's figure."
)


class PaperSet(NamedTuple):
    file: str
    folder: str
    responses: int
    samples_to_recognise: float
    seconds_to_recognise: float
    area_seen: float


SETS = {
    "mnist": PaperSet("mnist.json", "MNIST", 1736, 4.2, 36, 0.113),
    "emnist-upper": PaperSet("emnist_uppercase.json", "EMNIST_UPPERCASE", 4431, 4.7, 44.1, 0.134),
    "emnist-lower": PaperSet("emnist_lowercase.json", "EMNIST_LOWERCASE", 4315, 4.9, 48.1, 0.137),
}
ROWS, COLS = 25, 27
# The rules that make the paper's protocol, at their defaults. The first glimpse may be free or fixed.
_STATED = (
    "episodes",
    "patch_cells",
    "time_limit_s",
    "aperture",
    "glimpses",
    "background",
    "ending",
    "limit",
    "response",
)


def figures_for(info: "SetInfo", rules: Rules) -> PaperSet | None:
    """The paper's figures, if it used this set under these rules."""
    stated = (*_STATED, *("first_row", "first_col") * (rules.first_glimpse == "fixed"))
    is_same = all(getattr(rules, name) == getattr(Rules(), name) for name in stated)
    fits = is_same and rules.background_strength > 0 and (info.rows, info.cols) == (ROWS, COLS)
    return SETS.get(info.name) if fits else None
