"""Fills a two-by-two experiment with a crowd of which a fifth drop out, and times assignment at scale."""

import statistics
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from attention_mnist.cli.fieldwork import show_conditions
from attention_mnist.core.sessions.coverage import need, next_stimulus, scope_of, stimulus_coverage
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.store.stimuli import move_count
from attention_mnist.core.study import Study
from attention_mnist.simulation.crowd import Crowd, simulate

SIZES = {"small": {"patch_cells": 3}, "large": {"patch_cells": 7}}
FACTORS = [
    {"name": "patch", "vary": "within", "order": "blocked", "levels": SIZES},
    {"name": "mask", "vary": "between", "levels": {"none": {"background": "none"}, "usual": {}}},
]
MANY = 5000


def fill(folder: Path) -> None:
    settings = Settings.model_validate(
        {"factor": FACTORS, "task": {"episodes": 3}, "coverage": {"target": 2}}
    )
    result = simulate(Study.create(folder, settings=settings), Crowd(200, dropout=0.2))
    print(f"{result.finished} finished, {result.dropped_out} dropped out, {result.errors} errors")
    show_conditions(result.conditions)
    with Study.open(folder) as study, study.database.read() as tx:
        responses = Counter(each.responses for each in stimulus_coverage(study, tx, "simulated"))
    print("\nPairs of an image and a condition, by their responses:", dict(sorted(responses.items())))


def time_assignment(folder: Path, factors: list[dict[str, object]], count: int) -> None:
    """With every image given out once in every condition."""
    digits = StimulusSet.load(SHIPPED_DIGITS)
    copies = (replace(digits.stimuli[n % len(digits.stimuli)], name=f"copy-{n}") for n in range(count))
    settings = Settings.model_validate({"factor": factors})
    Study.create(folder, stimulus_set=replace(digits, items=tuple(copies)), settings=settings)
    with Study.open(folder) as study:
        batch = study.open_batch("simulated", 1)
        scopes = [scope_of(batch.under(each.name)) for each in batch.terms.conditions]
        with study.database.write() as tx:
            for scope in scopes:
                for stimulus_id in range(1, count + 1):
                    move_count(tx, scope, stimulus_id, "void", "usable")
            steps = {
                "choose an image": lambda: next_stimulus(study, tx, batch.kind, 1, scopes[0]),
                "admit a newcomer": lambda: need(study, tx, batch.kind, batch.terms),
            }
            for name, step in steps.items():
                times_s = []
                for _ in range(50):
                    started_s = time.process_time()
                    step()
                    times_s.append(time.process_time() - started_s)
                taken_ms = 1000 * statistics.median(times_s)
                print(f"{count:,} images, conditions {len(scopes)}: {taken_ms:.2f} ms of CPU to {name}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch) / "filled")
        for count in (150, MANY):
            for factors in ([], FACTORS):
                time_assignment(Path(scratch) / f"timed-{count}-{len(factors)}", factors, count)


if __name__ == "__main__":
    main()
