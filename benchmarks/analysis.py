"""Whole-process time and peak memory of `analyze` and `export`, on the published data and at 105,000 trials.

python -m benchmarks.analysis [PUBLISHED_FILE]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PUBLISHED = Path(__file__).resolve().parents[2] / "shared" / "data" / "AttentionMNIST" / "mnist.json"
FORMATS = ("csv", "parquet", "attentionmnist")
RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


def timed(name: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "attention_mnist.cli", *map(str, arguments)]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    wall_s, cpu_s = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"| {name} | {wall_s:.1f} | {cpu_s:.1f} | {usage.ru_maxrss / RSS_PER_MB:,.0f} |", flush=True)


def main(published: Path, scratch: Path) -> None:
    print("| Job | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    if published.is_file():
        timed("`mnist.json`: measures", "analyze", published, "--json")
        timed("`mnist.json`: report", "analyze", published, "--report", scratch / "published.html")
    study = scratch / "study"
    # In a process of its own, because a child's peak memory starts from its parent's.
    subprocess.run(
        [sys.executable, "-m", "benchmarks.large_study", study], check=True, stdout=subprocess.DEVNULL
    )
    for format in FORMATS:
        first = ", with the first quality flags" * (format == FORMATS[0])
        timed(
            f"105,000 trials: export {format}{first}",
            "export",
            study,
            "--format",
            format,
            "--out",
            scratch / format,
        )
    timed("105,000 trials: measures from the study", "analyze", study, "--json")
    for format in FORMATS:
        timed(f"105,000 trials: measures from {format}", "analyze", scratch / format, "--json")
    timed("105,000 trials: report", "analyze", study, "--report", scratch / "large.html")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else PUBLISHED, Path(folder))
