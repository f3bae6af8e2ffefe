import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from attention_mnist.core.sessions.coverage import next_stimulus
from attention_mnist.core.study import Study
from attention_mnist.server.run import allow_many_connections
from benchmarks.large_study import make_large_study
from benchmarks.scratch_database import empty_database
from benchmarks.serving.contenders import Contender, MinimalFlask, Ours, PsiTurk, TwoOfOurs
from benchmarks.serving.measure import measure

WORK = Path(".bench").resolve()
PSITURK = WORK / "psiturk"
COLUMNS = ("episodes_per_s", "p50_ms", "p99_ms", "pss_mb", "errors", "lost")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--stored-trials", type=int, default=105_000)
    options = parser.parse_args()
    allow_many_connections()
    PsiTurk.install(PSITURK)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        filled = Path(scratch) / "filled"
        make_large_study(filled, options.stored_trials)
        medians = side_by_side(filled, options.rounds)
        print_ratios(medians)
        empty_ms, filled_ms = assignment_ms(Study.create(Path(scratch) / "empty"), filled)
        print(f"Assigning an image: {empty_ms:.3f} ms when empty, {filled_ms:.3f} ms when filled")
        paced = measure(Ours(Path(scratch) / "paced"), clients=2000, episodes=15, pace_s=4)
        print_row("2,000 at human pace", paced)
    print(f"attention-mnist --help: {help_s():.3f} s")


def side_by_side(filled: Path, rounds: int) -> dict[str, dict[str, float]]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    contenders: dict[str, Callable[[Path, str], Contender]] = {
        "ours, SQLite": lambda folder, _: Ours(folder),
        "ours, SQLite, filled": lambda folder, _: Ours(folder, filled=filled),
        "psiTurk, SQLite": lambda folder, _: PsiTurk(folder, PSITURK),
        "minimal Flask, SQLite": lambda folder, _: MinimalFlask(folder),
        "ours, PostgreSQL": lambda folder, url: Ours(folder, url),
        "ours twice, PostgreSQL": lambda folder, url: TwoOfOurs(folder, url),
        "psiTurk, PostgreSQL": lambda folder, url: PsiTurk(folder, PSITURK, url),
    }
    runs = defaultdict(list)
    print(f"{'':<24}" + "".join(f"{column:>16}" for column in COLUMNS))
    for _ in range(rounds):
        for name, make in contenders.items():
            with (
                tempfile.TemporaryDirectory(dir=WORK) as scratch,
                empty_database(os.environ["ATTENTION_MNIST_TEST_POSTGRES"]) as url,
            ):
                contender = make(Path(scratch) / "run", url)
                os.sync()  # set-up's writes must not be flushed at the run's expense
                runs[name].append(measure(contender, clients=32, episodes=120))
            print_row(name, runs[name][-1])
    print(f"\nMedians of {rounds}, with errors and lost episodes summed")
    medians = {}
    for name, results in runs.items():
        medians[name] = {
            column: (sum if column in ("errors", "lost") else statistics.median)(
                run[column] for run in results
            )
            for column in COLUMNS
        }
        print_row(name, medians[name])
    return medians


def print_row(name: str, result: dict[str, float]) -> None:
    print(f"{name:<24}" + "".join(f"{result[column]:>16,.1f}" for column in COLUMNS), flush=True)


def print_ratios(medians: dict[str, dict[str, float]]) -> None:
    print()
    for column, ours, other in [
        ("episodes_per_s", "ours, SQLite", "psiTurk, SQLite"),
        ("episodes_per_s", "ours, PostgreSQL", "psiTurk, PostgreSQL"),
        ("episodes_per_s", "ours twice, PostgreSQL", "ours, PostgreSQL"),
        ("episodes_per_s", "ours, SQLite", "minimal Flask, SQLite"),
        ("episodes_per_s", "ours, SQLite, filled", "ours, SQLite"),
        ("p99_ms", "ours, SQLite", "psiTurk, SQLite"),
        ("p99_ms", "ours, PostgreSQL", "psiTurk, PostgreSQL"),
        ("pss_mb", "ours, SQLite", "psiTurk, SQLite"),
        ("pss_mb", "ours, PostgreSQL", "psiTurk, PostgreSQL"),
    ]:
        print(f"{column}: {ours} / {other} = {medians[ours][column] / medians[other][column]:.3f}")


def assignment_ms(empty: Path, filled: Path) -> list[float]:
    with Study.open(empty) as first, Study.open(filled) as second:
        times_s: dict[Study, list[float]] = {first: [], second: []}
        for _ in range(1000):
            for study, taken_s in times_s.items():
                with study.database.write() as tx:
                    started_s = time.perf_counter()
                    next_stimulus(study, tx, "simulated", participant_id=1)
                    taken_s.append(time.perf_counter() - started_s)
    return [1000 * statistics.median(taken_s) for taken_s in times_s.values()]


def help_s() -> float:
    times_s = []
    for _ in range(21):
        started_s = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("attention-mnist"), "--help"], check=True, capture_output=True
        )
        times_s.append(time.perf_counter() - started_s)
    return statistics.median(times_s)


if __name__ == "__main__":
    main()
