"""Runs the fault drills at full size. Give words, such as `sigkill` or `fuzz`, to run only some of them."""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.drills import copies, crashes, fuzzing, machine, network, requests, storage
from benchmarks.drills.formats import FORMATS
from benchmarks.drills.processes import own_cluster
from benchmarks.drills.report import CannotRun, Report
from benchmarks.drills.studies import KINDS

Drill = Callable[[Path], Report]


def _on_postgresql(drill: Callable[[Path, str], Report], folder: Path) -> Report:
    with own_cluster() as cluster:
        return drill(folder, cluster.new_database())


def _on_both(name: str, drill: Callable[..., Report], **options: int | str) -> dict[str, Drill]:
    return {
        f"{name}, SQLite": partial(drill, database="sqlite", **options),
        f"{name}, PostgreSQL": partial(_on_postgresql, partial(drill, **options)),
    }


def _on_each_kind(name: str, drill: Callable[..., Report], **size: int) -> dict[str, Drill]:
    return dict(
        each for kind in KINDS for each in _on_both(f"{name}, {kind}", drill, kind=kind, **size).items()
    )


def _two_servers(folder: Path, kind: str) -> Report:
    with own_cluster() as cluster:
        return crashes.two_servers(folder, cluster, rounds=10, kind=kind)


DRILLS: dict[str, Drill] = {
    **_on_both("SIGKILL, digits", crashes.kills, times=100),
    **_on_both("SIGKILL, pictures", crashes.kills, times=30, kind="pictures"),
    **_on_both("SIGKILL, exam", crashes.kills, times=30, kind="exam"),
    **{f"Two servers, {kind}, PostgreSQL": partial(_two_servers, kind=kind) for kind in KINDS},
    "Frozen server, PostgreSQL": partial(_on_postgresql, crashes.frozen_server),
    "Full disk, SQLite": lambda _: storage.full_disk(rounds=6),
    "Full disk, PostgreSQL": lambda _: storage.full_disk(rounds=4, postgresql=True),
    "Refused writes": partial(storage.size_limit, rounds=6),
    **_on_both("Locked database", storage.locked, rounds=4),
    **_on_each_kind("Export and backup", storage.copies, rounds=3),
    **{
        f"Restores, {name}": partial(copies.restores_copies_and_moves, recruiter=name, seeds=range(30))
        for name in ("prolific", "mturk")
    },
    **_on_each_kind("Bad line", network.bad_line, steps=4000),
    "Slow clients": partial(network.slow_clients, each=100),
    **_on_both("Rules", machine.against_the_rules, examples=200),
    **_on_each_kind("Fuzz requests", requests.fuzz_requests, cases=10_000),
    **{f"Fuzz files, {name}": partial(fuzzing.fuzz_format, name=name, cases=range(500)) for name in FORMATS},
    "Oversized bodies": partial(requests.oversized_bodies, megabytes=1024),
}


def _passes(name: str, drill: Drill) -> bool:
    start_s = time.monotonic()
    try:
        with tempfile.TemporaryDirectory(prefix="drill-") as folder:
            report = drill(Path(folder))
    except CannotRun as reason:
        print(f"{name:<40} skipped: {reason}", flush=True)
        return True
    figures = "; ".join(f"{what} {round(value, 2):,}" for what, value in report.figures.items())
    verdict = "FAILED" if report.faults else "passed"
    print(f"{name:<40} {verdict} {time.monotonic() - start_s:5.0f} s  {figures}", flush=True)
    for warning, times in report.warnings.most_common(5):
        print(f"    logged {times} times: {warning}", flush=True)
    for fault in report.faults[:20]:
        print(f"    {fault}", flush=True)
    return not report.faults


def main(words: list[str]) -> None:
    chosen = [name for name in DRILLS if not words or any(word.lower() in name.lower() for word in words)]
    if not chosen:
        sys.exit(f"No drill has such a name. Choose from: {'; '.join(DRILLS)}.")
    if failed := [name for name in chosen if not _passes(name, DRILLS[name])]:
        sys.exit(f"Failed: {'; '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
