"""Whole-process time and peak memory of `analyze` and `export`, on the published data and on large studies.

A million trials take about a quarter of an hour, and 10 GB of disk.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.whole_commands import HEADING, measure

PUBLISHED = Path(__file__).resolve().parents[2] / "shared" / "data" / "AttentionMNIST" / "mnist.json"
FORMATS = ("csv", "parquet", "attentionmnist")
MOST_TRIALS_IN_MEMORY = 200_000  # the report, and reading the authors' format, hold more of each trial


def large_study(trials: int, scratch: Path) -> None:
    study, title = scratch / "study", f"{trials:,} trials"
    # In a process of its own, because a child's peak memory starts from its parent's.
    subprocess.run(
        [sys.executable, "-m", "benchmarks.large_study", study, str(trials)],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    measure(f"{title}: export csv, with the first quality flags", "export", study, "--out", scratch / "first")
    shutil.rmtree(scratch / "first")
    for format in FORMATS:
        measure(f"{title}: export {format}", "export", study, "--format", format, "--out", scratch / format)
    fits = trials <= MOST_TRIALS_IN_MEMORY
    for source in ("study", *(FORMATS if fits else FORMATS[:2])):
        measure(f"{title}: measures from {source}", "analyze", scratch / source, "--json")
    if fits:
        measure(f"{title}: report", "analyze", study, "--report", scratch / "large.html")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path, nargs="?", default=PUBLISHED)
    parser.add_argument("--trials", type=int, nargs="+", default=[105_000, 1_000_000])
    options = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        if options.published.is_file():
            measure("`mnist.json`: measures", "analyze", options.published, "--json")
            measure("`mnist.json`: report", "analyze", options.published, "--report", Path(folder, "a.html"))
    for trials in options.trials:
        with tempfile.TemporaryDirectory() as folder:
            large_study(trials, Path(folder))


if __name__ == "__main__":
    main()
