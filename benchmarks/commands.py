"""Times the commands and pages that no other benchmark covers, at the paper's size and at ten times that."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import httpx

from attention_mnist.core.study import Study
from attention_mnist.simulation.local_server import local_server
from benchmarks.large_study import make_large_study

PROGRAM = Path(sys.executable).with_name("attention-mnist")
SIZES = (10_500, 105_000)


def median_s(job: Callable[[], object], repeats: int = 3) -> float:
    times_s = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        job()
        times_s.append(time.perf_counter() - started_s)
    return statistics.median(times_s)


def run(*arguments: object) -> None:
    subprocess.run([PROGRAM, *map(str, arguments)], check=True, capture_output=True)


def pilot_start_s(folder: Path, client: httpx.Client) -> float:
    started_s = time.perf_counter()
    with subprocess.Popen(
        [PROGRAM, "pilot", folder, "--port", "0", "--no-browser"], stdout=subprocess.PIPE
    ) as pilot:
        client.get(pilot.stdout.readline().split()[-1].decode()).raise_for_status()
        seconds = time.perf_counter() - started_s
        pilot.terminate()
        pilot.communicate()
    return seconds


def timings(folder: Path) -> dict[str, float]:
    with Study.open(folder) as study, study.database.read() as tx:
        pseudonyms = [name for (name,) in tx.tuples("SELECT pseudonym FROM participants LIMIT 3")]
    client = httpx.Client()
    scratch = (folder.with_name(f"{folder.name}-{number}") for number in range(100))
    seconds = {
        "`pilot`, until the page is served": statistics.median(
            pilot_start_s(folder, client) for _ in range(3)
        ),
        "`init`": median_s(lambda: run("init", next(scratch))),
        "`status`": median_s(lambda: run("status", folder)),
        "`doctor`": median_s(lambda: run("doctor", folder)),
        "`backup`": median_s(lambda: run("backup", folder, "--out", next(scratch))),
        "`dashboard`": median_s(lambda: run("dashboard", folder)),
        "`stimuli list`": median_s(lambda: run("stimuli", "list", "--study", folder)),
        "`forget` one participant": median_s(lambda: run("forget", folder, pseudonyms.pop(), "--yes")),
    }
    with Study.open(folder) as study, local_server(folder) as url, closing(client):
        client.base_url = url
        (folder / "study.toml").write_text("[coverage]\ntarget = 1000000")
        batch = study.open_batch("simulated", 100)
        seconds["The participant's page"] = median_s(lambda: client.get(batch.path).raise_for_status(), 21)
        seconds["Arriving"] = median_s(
            lambda: client.post("/api/arrive", json={"link": batch.link_code}).raise_for_status(), 21
        )
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        columns = [timings(make_large_study(Path(scratch) / str(trials), trials)) for trials in SIZES]
        megabytes = (Path(scratch) / str(SIZES[-1]) / "study.db").stat().st_size / 1e6
    print(f"The larger database has {megabytes:.0f} MB.")
    print("| Seconds |", *(f"{trials:,} trials |" for trials in SIZES))
    for name in columns[0]:
        print(f"| {name} |", *(f"{column[name]:.3f} |" for column in columns))


if __name__ == "__main__":
    main()
