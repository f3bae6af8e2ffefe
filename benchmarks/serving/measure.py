"""One run of one contender: start, load, weigh, kill, read back."""

import asyncio
import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

from attention_mnist.server.run import claim_port
from benchmarks.serving.contenders import Contender
from benchmarks.serving.load import run_load, wait_for


def measure(contender: Contender, *, settle_s: float = 3, **load: float) -> dict[str, float]:
    server = contender.start(port := claim_port("127.0.0.1", 0))
    try:
        wait_for(port)
        time.sleep(settle_s)  # every worker finishes its imports
        result = asyncio.run(run_load(port, contender.join, **load))
        memory_mb = _pss_mb(server.pid)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    return result._asdict() | {
        "pss_mb": memory_mb,
        "lost": max(result.episodes - contender.episodes_stored(), 0),
    }


def _pss_mb(group: int) -> float:
    """Memory of a process group, with shared pages divided among those that share them."""
    kilobytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(process.name)) == group:
                kilobytes += sum(
                    map(int, re.findall(r"(?m)^Pss: +(\d+)", (process / "smaps_rollup").read_text()))
                )
    return kilobytes / 1024
