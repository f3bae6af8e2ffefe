"""Runs a command, and measures its time and memory.

A child's peak is at least its parent's size, so a benchmark of small commands should import little.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("ATTENTION_MNIST_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
COMMAND = [sys.executable, "-m", "attention_mnist.cli"]
HEADING = "| Command | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|"


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    silence_s: float  # the longest time with nothing on stderr
    peak_mb: float = 0


def run(*arguments: object, program: list[str] = COMMAND, is_server: bool = False) -> Timing:
    """A server is timed until it gives its address."""
    heard_s, complaints = [time.perf_counter()], []
    with subprocess.Popen(
        [*program, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if is_server else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:

        def listen() -> None:
            for line in process.stderr:
                heard_s.append(time.perf_counter())
                complaints.append(line)

        (listener := threading.Thread(target=listen)).start()
        if is_server:
            address = next((line for line in process.stdout if "http://" in line), None)
            served_s = time.perf_counter()
            os.kill(process.pid, signal.SIGTERM)  # `terminate` would reap a server that has failed
        _, status, usage = os.wait4(process.pid, 0)
        ended_s = served_s if is_server else time.perf_counter()
        listener.join()
    if not address if is_server else status:
        sys.exit(f"{' '.join(map(str, arguments))} failed. {''.join(complaints)}")
    moments_s = [*(each for each in heard_s if each < ended_s), ended_s]
    return Timing(
        ended_s - heard_s[0],
        usage.ru_utime + usage.ru_stime,
        max(later - earlier for earlier, later in pairwise(moments_s)),
        usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    )


def measure(title: str, *arguments: object) -> None:
    """Prints a row under HEADING."""
    took = run(*arguments)
    print(f"| {title} | {took.wall_s:.1f} | {took.cpu_s:.1f} | {took.peak_mb:.0f} |", flush=True)
