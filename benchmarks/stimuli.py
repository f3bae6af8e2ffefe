"""Times the `stimuli` commands, with MNIST and EMNIST from ATTENTION_MNIST_DATA or ../shared/data."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from attention_mnist.core.stimuli.idx import BYCLASS_TEST, MNIST_PARTS
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.study import Study
from benchmarks.whole_commands import HEADING, measure

DATA = Path(os.environ.get("ATTENTION_MNIST_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
FOLDERS = [
    (300, (200, 150), "png"),
    (3_000, (200, 150), "png"),
    (30_000, (28, 28), "png"),
    (100, (4000, 3000), "jpg"),
]


def measure_in(title: str, study: Path, *arguments: str | Path) -> None:
    measure(title, "stimuli", *arguments, "--study", study)


def write_scribbles(folder: Path, count: int, size: tuple[int, int], suffix: str) -> Path:
    generator = np.random.default_rng(0)
    for number in range(count):
        picture = Image.new("RGB", size, "ivory")
        points = generator.uniform(0.1, 0.9, (6, 2)) * size
        ImageDraw.Draw(picture).line(points.ravel().tolist(), fill="navy", width=max(2, size[0] // 50))
        (folder / str(number % 10)).mkdir(parents=True, exist_ok=True)
        picture.save(folder / str(number % 10) / f"{number}.{suffix}")
    return folder


def main() -> None:
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        study = Study.create(Path(scratch) / "study")
        if any(part.missing(DATA) for part in (*MNIST_PARTS, BYCLASS_TEST)):
            print(f"Skipped the standard sets: MNIST and EMNIST are not in {DATA}.", file=sys.stderr)
        else:
            for name in ("mnist", "emnist-upper", "emnist-lower"):
                measure_in(f"`build {name}`", study, "build", name, "--data", DATA)
        measure_in("`review`", study, "review")
        measure_in("`exclude`", study, "exclude", StimulusSet.load(SHIPPED_DIGITS).stimuli[0].name)
        for count, size, suffix in FOLDERS:
            folder = write_scribbles(Path(scratch) / f"own-{count}", count, size, suffix)
            measure_in(
                f"`build FOLDER`, {count:,} {suffix.upper()} files of {size[0]}×{size[1]}",
                study,
                "build",
                folder,
                "--tones=drawing",
            )


if __name__ == "__main__":
    main()
