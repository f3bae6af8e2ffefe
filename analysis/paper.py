"""What Baruah et al. (2023) report, for setting beside our figures."""

from typing import NamedTuple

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
