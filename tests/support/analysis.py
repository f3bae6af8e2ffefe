"""Small sources for tests of the analysis."""

import csv
import runpy

import numpy as np
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.stimuli.stimulus_set import Item, Provenance, StimulusSet
from attention_mnist.core.task import Board, Cell, Progress
from support.data import CHECKOUT

make_large_study = runpy.run_path(str(CHECKOUT / "benchmarks" / "large_study.py"))["make_large_study"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def random_set(classes, name="shapes", rows=25, cols=27, per_class=2, seed=0):
    images = np.random.default_rng(seed).integers(
        256, size=(len(classes), per_class, rows, cols), dtype=np.uint8
    )
    items = [
        Item(f"{label}-{number}", label, "stimulus", image)
        for label, own in zip(classes, images, strict=True)
        for number, image in enumerate(own)
    ]
    board = Board(name, tuple(classes), images.mean(axis=1, dtype=np.float32), (per_class,) * len(classes))
    return StimulusSet(board, tuple(items), Provenance("noise", "Random pixels.", seed, "Made for a test."))


def steps(clicks, choices):
    """Choices are strings of one-letter classes, such as "17"."""
    return Progress(tuple(Cell(*cell) for cell in clicks), tuple(map(tuple, choices)))


def record(stimulus="01_1", label="5", choice=None):
    """A made-up response in the published format."""
    glimpses = {
        f"Glimpse_{episode}": {
            "x-coordinate": str(episode),
            "y-coordinate": str(episode + 10),
            "Duration (seconds)": "2.5" if episode > 1 else "",
            "Class": choice or label,
        }
        for episode in range(1, 13)
    }
    return {"Stimuli": stimulus, "Label": label, "Data": glimpses}


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def write_rows(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
