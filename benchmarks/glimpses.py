"""Serves glimpses of photographs to 32 clients, and the digit task for comparison. It needs Linux."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.serving.contenders import Ours
from benchmarks.serving.measure import measure
from benchmarks.serving.photographs import FreeViewing, make_study

PICTURES = 200  # more than the server keeps decoded


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.glimpses")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--photographs", type=Path, help="a folder of .jpg files, in place of generated ones")
    options = parser.parse_args()
    runs: dict[str, list[dict[str, float]]] = {"Glimpses of photographs": [], "Episodes of digits": []}
    reply_bytes = []
    with tempfile.TemporaryDirectory() as scratch:
        study = make_study(Path(scratch) / "study", PICTURES, options.photographs)
        for number in range(options.rounds):
            viewing = FreeViewing(Path(shutil.copytree(study, Path(scratch) / f"viewing-{number}")))
            digits = Ours(Path(scratch) / f"digits-{number}")
            for results, contender in zip(runs.values(), (viewing, digits), strict=True):
                results.append(measure(contender, settle_s=1, clients=32, episodes=120))
            reply_bytes += viewing.reply_bytes
    print(f"| Median of {options.rounds} | A second | Median ms | 99th percentile ms | MB | Errors | Lost |")
    print("|---|---|---|---|---|---|---|")
    for name, results in runs.items():
        medians = [
            statistics.median(run[key] for run in results)
            for key in ("episodes_per_s", "p50_ms", "p99_ms", "pss_mb")
        ]
        faults = [sum(run[key] for run in results) for key in ("errors", "lost")]
        print(f"| {name} | " + " | ".join(f"{figure:,.0f}" for figure in medians + faults) + " |")
    usual_kb, largest_kb = statistics.median(reply_bytes) / 1000, max(reply_bytes) / 1000
    print(f"\nA click's reply has {usual_kb:.1f} kB at the median and {largest_kb:.1f} kB at most.")


if __name__ == "__main__":
    main()
