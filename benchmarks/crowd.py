"""382 simulated participants, as many as the paper had, on all three sets. A fifth of them drop out."""

import statistics
import tempfile
from collections import Counter
from pathlib import Path

from attention_mnist.cli.output import progress_bar
from attention_mnist.core.sessions.coverage import attempt_cap, stimulus_coverage
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.stimuli.idx import read_or_download
from attention_mnist.core.stimuli.standard import build_standard_set
from attention_mnist.core.study import Study
from attention_mnist.simulation.crowd import Crowd, simulate

SETTINGS = Settings.model_validate({"session": {"trials": 28}, "coverage": {"target": 6}})


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Study.create(Path(scratch) / "study", settings=SETTINGS)
        for name in ("emnist-upper", "emnist-lower"):
            build_standard_set(name, None, read=read_or_download).save(folder / "stimuli" / f"{name}.npz")
        with progress_bar("Simulated participants") as progress:
            print(simulate(folder, Crowd(382, at_once=100, dropout=0.2), progress=progress))
        with Study.open(folder) as study, study.database.read() as tx:
            coverage = stimulus_coverage(study, tx, "simulated")
    target, cap = SETTINGS.coverage.target, attempt_cap(SETTINGS.coverage)
    print("Stimuli by state:", dict(Counter(row.state for row in coverage)))
    print("Median usable responses:", statistics.median(row.usable for row in coverage))
    print("Usable responses past the target:", sum(max(row.usable - target, 0) for row in coverage))
    print("Most attempts past the cap:", max(max(row.usable + row.failed - cap, 0) for row in coverage))


if __name__ == "__main__":
    main()
