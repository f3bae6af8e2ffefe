"""The time and memory of building, serving and looking after a study of many full-size pictures."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.whole_commands import COMMAND, HEADING, measure

MOST_SERVING_MB = 300


def write_pictures(folder: Path, count: int, longer_px: int, seed: int = 0) -> Path:
    """Grainy, to be as large as photographs. Each is one of a few scenes, with a mark of its own."""
    rng, size = np.random.default_rng(seed), (longer_px, longer_px * 3 // 4)
    scenes = []
    for _ in range(8):
        patches = Image.fromarray(rng.integers(30, 226, (12, 16, 3), dtype=np.uint8))
        smooth = np.asarray(patches.resize(size, Image.Resampling.BICUBIC)).clip(12, 243)
        scenes.append((smooth + rng.integers(-12, 13, (*smooth.shape[:2], 1))).astype(np.uint8))
    folder.mkdir(parents=True)
    for number in range(count):
        scene = scenes[number % len(scenes)]
        scene[:16, :16] = rng.integers(0, 256, (16, 16, 3))
        Image.fromarray(scene).save(folder / f"{number}.jpg", quality=80)
    return folder


def serving_mb(study: Path, participants: int) -> float:
    """The sum of the server's processes' peaks, from its first start to the end of a crowd. Linux only."""
    start = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "serve", study, "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            print(f"| `serve`, until it first answers | {time.perf_counter() - start:.1f} | | |", flush=True)
            crowd = ("--participants", str(participants), "--url", url)
            measure(f"`simulate`, {participants} participants at once", "simulate", study, *crowd)
            return _peak_mb(server.pid)
        finally:
            server.terminate()


def _peak_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024 + sum(
        _peak_mb(int(each)) for each in children
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=5000)
    parser.add_argument("--px", type=int, default=1024, help="the longer side")
    parser.add_argument("--participants", type=int, default=32)
    parser.add_argument("--postgresql", metavar="URL", help="a throwaway cluster, to time move-database too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pictures = write_pictures(Path(scratch) / "pictures", options.pictures, options.px)
        study, copy = Path(scratch) / "study", Path(scratch) / "backup"
        size_mb = sum(file.stat().st_size for file in pictures.iterdir()) / 2**20
        print(f"{options.pictures:,} JPEG files of {options.px:,} px, {size_mb:,.0f} MB in all.\n")
        print(HEADING)
        measure("`init --pictures`", "init", study, "--pictures", pictures)
        settings = study / "study.toml"
        settings.write_text(settings.read_text().replace("\ntrials = 30\n", "\ntrials = 3\n"))
        served_mb = serving_mb(study, options.participants)
        print(f"| `serve`, all its processes | | | {served_mb:.0f} |")
        measure("`stimuli review`", "stimuli", "review", "--study", study)
        measure("`stimuli exclude`", "stimuli", "exclude", "0.jpg", "--study", study)
        measure("`doctor`", "doctor", study)
        measure("`backup`", "backup", study, "--out", copy)
        measure("`restore`", "restore", study, copy)
        if options.postgresql:
            from benchmarks.scratch_database import empty_database

            with empty_database(options.postgresql) as url:
                measure("`move-database` to PostgreSQL", "move-database", study, url)
                measure("`doctor` there", "doctor", study)
                measure("`move-database` back", "move-database", study, "sqlite")
    if served_mb > MOST_SERVING_MB:
        sys.exit(f"Serving took more than {MOST_SERVING_MB} MB.")


if __name__ == "__main__":
    main()
