"""Runs a command, and prints its time and memory as a row of a table.

A child's peak is at least its parent's size, so a benchmark of small commands should import little.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "attention_mnist.cli"]
HEADING = "| Command | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|"


def measure(title: str, *arguments: str | Path) -> None:
    start = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed. {complaints}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu_s = usage.ru_utime + usage.ru_stime
    print(f"| {title} | {time.perf_counter() - start:.1f} | {cpu_s:.1f} | {peak_mb:.0f} |", flush=True)
