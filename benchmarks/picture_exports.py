"""Whole-process time and peak memory of exporting a picture study's export again, and of analysing it.

python -m benchmarks.picture_exports [PICTURES]
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.whole_commands import HEADING, measure

VIEWERS, CLICKS, WIDTH_PX, HEIGHT_PX = 15, 12, 1024, 768


def write_export(pictures: int, scratch: Path) -> None:
    """Of made-up photographs and clicks."""
    import numpy as np
    from PIL import Image

    from attention_mnist.analysis import export, from_progress
    from attention_mnist.core.stimuli.picture import Picture
    from attention_mnist.core.stimuli.picture_set import picture_set
    from attention_mnist.core.stimuli.stimulus_set import PictureItem, Provenance
    from attention_mnist.core.task import Cell, Progress, Rules

    rng = np.random.default_rng(0)

    def photograph(number: int) -> PictureItem:
        patches = Image.fromarray(rng.integers(256, size=(96, 128, 3), dtype=np.uint8))
        patches.resize((WIDTH_PX, HEIGHT_PX), Image.Resampling.BILINEAR).save(scratch / "a.jpg", quality=90)
        return PictureItem(f"{number}.jpg", "", "stimulus", Picture.from_file(scratch / "a.jpg"))

    def viewing() -> Progress:
        return Progress(
            tuple(map(Cell._make, rng.integers((HEIGHT_PX, WIDTH_PX), size=(CLICKS, 2)).tolist()))
        )

    photos = picture_set(
        "photos", map(photograph, range(pictures)), Provenance("", "", 0, ""), scratch=scratch
    )
    rules = Rules(response="none", background="blur", aperture="round", episodes=CLICKS)
    played = [(item, viewing()) for item in photos.stimuli for _ in range(VIEWERS)]
    export(from_progress("photos", photos, rules, played, kind="simulated"), scratch / "first")


def main(pictures: int, scratch: Path) -> None:
    with ProcessPoolExecutor(1) as pool:  # because a child's peak memory starts from its parent's
        pool.submit(write_export, pictures, scratch).result()
    print(HEADING)
    what = f"{pictures:,} pictures of {WIDTH_PX:,} px, {pictures * VIEWERS:,} trials"
    measure(f"{what}: export", "export", scratch / "first", "--out", scratch / "second")
    measure(f"{what}: analyze", "analyze", scratch / "second", "--json")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 300, Path(folder))
