"""Times the `model` commands from an empty cache, with data from ATTENTION_MNIST_DATA or ../shared/data."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(os.environ.get("ATTENTION_MNIST_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
PUBLISHED = "AttentionMNIST/mnist.json"
COMMANDS = [
    f"evaluate baseline {PUBLISHED}",
    f"evaluate ideal {PUBLISHED}",
    f"evaluate ideal {PUBLISHED}",  # now from the cache
    "train ram --steps 600",  # a tenth of the default
    f"evaluate ram {PUBLISHED} --steps 600",
    f"evaluate learned {PUBLISHED}",
    f"evaluate humanlike {PUBLISHED}",
]


def measure(arguments: str, cache: str) -> None:
    command = [sys.executable, "-m", "attention_mnist.cli", "model", *arguments.split(), "--data", "."]
    environment = {**os.environ, "ATTENTION_MNIST_CACHE": cache}
    files = len(list(Path(cache).glob("models/*")))
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(command, cwd=DATA, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    wall_s, trained = time.perf_counter() - start, len(list(Path(cache).glob("models/*"))) > files
    print(f"| `model {arguments}`{', with training' * trained} | {wall_s:.1f} | {cpu_s:.1f} |", flush=True)


if __name__ == "__main__":
    print("| Command | Wall (s) | CPU (s) |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for each in COMMANDS:
            measure(each, folder)
