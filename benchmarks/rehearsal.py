"""Rehearsals of a fresh study, small and with 200 participants under faults. Fails if any goes wrong.

python -m benchmarks.rehearsal [PARTICIPANTS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from attention_mnist.core.study import Study


def rehearse(study: Path, recruiter: str, participants: int, *options: str) -> None:
    words = ["rehearse", str(study), "--recruiter", recruiter, "--participants", str(participants), *options]
    started_s, cpu_s = time.perf_counter(), sum(os.times()[2:4])
    run = subprocess.run(
        [sys.executable, "-m", "attention_mnist.cli", *words, "--json"], capture_output=True, text=True
    )
    if run.returncode:
        sys.exit(run.stderr)
    result = json.loads(run.stdout)
    cells = [
        " ".join([recruiter, str(participants), *options]),
        *(f"{result[name] / 100:,.2f}" for name in ("owed_cents", "paid_cents", "unconfirmed_cents")),
        result["paid_twice"],
        len(result["killed_at"]),
        f"{time.perf_counter() - started_s:.0f}",
        f"{sum(os.times()[2:4]) - cpu_s:.0f}",
    ]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(participants: int) -> None:
    print(
        "| Rehearsal | Owed | Paid | Unconfirmed | Paid twice | Kills | Seconds | CPU seconds |\n"
        + "|---" * 8
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        study = Study.create(Path(scratch) / "study")
        for recruiter in ("mturk", "prolific"):
            rehearse(study, recruiter, 10)
            rehearse(study, recruiter, participants, "--faults")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
