"""Times commands, pages and Python calls on small and on tenfold inputs, all simulated but OSIE's.

Each cell has seconds, CPU seconds and the longest silence on stderr. Commands are run once, as whole
processes. A page is made in this process: its cell has the median of five, and then the first time.
Under .ci/with-postgres, `move-database` is timed too.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from attention_mnist.analysis.quality.stored import refresh_flags
from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.template import settings_file
from attention_mnist.core.study import Study
from attention_mnist.server.app import create_app
from attention_mnist.server.dashboard.logins import login_link
from attention_mnist.simulation.local_server import local_server
from benchmarks.large_study import make_large_study
from benchmarks.maps import OSIE, enlarge
from benchmarks.pictures import write_pictures
from benchmarks.scratch_database import empty_database
from benchmarks.whole_commands import Timing, run

Rows = Iterator[tuple[str, Timing]]

PAGES = {
    "overview": "",
    "coverage": "coverage",
    "a stimulus": "stimuli/5",
    "results": "results",
    "sessions": "sessions",
    "a replay": "sessions/2",
}
FACTORS = [
    {"name": "patch", "vary": "within", "levels": {"small": {"patch_cells": 3}, "large": {"patch_cells": 7}}},
    {"name": "mask", "vary": "between", "levels": {"blank": {"background": "none"}, "plain": {}}},
]
STEPPING = """
import sys, gymnasium
env = gymnasium.make("attention_mnist.analysis.models.environment:AttentionMNIST-v0")
actions = [env.action_space.sample() for _ in range(24)]
for _ in range(int(sys.argv[1])):
    env.reset()
    for action in actions:
        env.step(action)
"""


def change_settings(study: Path, **sections: object) -> None:
    settings = tomllib.loads((study / "study.toml").read_text())
    for name, section in sections.items():
        settings[name] = settings.get(name, {}) | section if isinstance(section, dict) else section
    (study / "study.toml").write_text(settings_file(Settings.model_validate(settings)))


def page_timing(fetch: Callable[[], object]) -> Timing:
    walls_s, cpus_s = [], []
    for _ in range(6):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        assert fetch().status_code == 200
        walls_s.append(time.perf_counter() - wall_s)
        cpus_s.append(time.process_time() - cpu_s)
    return Timing(statistics.median(walls_s[1:]), statistics.median(cpus_s[1:]), walls_s[0])


def pages(folder: Path) -> Rows:
    with Study.open(folder) as study:
        refresh_flags(study, "simulated")
        client = create_app(study, recruiters_for(study)).test_client()
        client.post(login_link(study, "http://localhost"))
        for name, path in PAGES.items():
            yield f"Dashboard: {name}", page_timing(partial(client.get, f"/dashboard/{path}?kind=simulated"))


def looking_after(study: Path) -> Rows:
    yield "`status`", run("status", study)
    yield "`doctor`", run("doctor", study)
    yield "`backup`", run("backup", study, "--out", study.with_name("backup"))
    yield "`restore`", run("restore", study, study.with_name("backup"))


def collecting(study: Path, participants: int, seed: int) -> Rows:
    yield "`simulate`", run("simulate", study, "--participants", participants, "--seed", seed)
    yield from pages(study)
    yield "`export`", run("export", study, "--out", study.with_name("export"))
    yield "`analyze`", run("analyze", study)
    yield "`analyze --report`", run("analyze", study, "--report", study.with_name("report.html"))


def moving(study: Path) -> Rows:
    if cluster := os.environ.get("ATTENTION_MNIST_TEST_POSTGRES"):
        with empty_database(cluster) as url:
            yield "`move-database` to PostgreSQL", run("move-database", study, url)
            yield "`move-database` back", run("move-database", study, "sqlite")


def digits(scratch: Path, times: int, seed: int) -> Rows:
    """10,500 trials on digits, as in the paper"""
    study = make_large_study(scratch / "study", 10_500 * times, seed=seed)
    yield "`init`", run("init", scratch / "new")
    yield "`pilot`, until it answers", run("pilot", study, "--port", 0, "--no-browser", is_server=True)
    yield from pages(study)
    yield from looking_after(study)
    with Study.open(study) as opened, opened.database.read() as tx:
        pseudonym = tx.value("SELECT min(pseudonym) FROM participants")
    yield "`forget` one participant", run("forget", study, pseudonym, "--yes")
    yield from moving(study)


def experiment(scratch: Path, times: int, seed: int) -> Rows:
    """A 2×2 experiment with 20 participants"""
    study = Study.create(scratch / "study")
    change_settings(study, factor=FACTORS, task={"episodes": 4})
    yield from collecting(study, 20 * times, seed)
    yield "`plan`", run("plan", study, "--effect", 0.5, "--from", study)


def class_list(scratch: Path, times: int, seed: int) -> Rows:
    """A class list of 300"""
    study, roster = Study.create(scratch / "study"), scratch / "class.csv"
    people = (f"Simulated {seed}-{number},{number}@class.example" for number in range(300 * times))
    roster.write_text("\n".join(["name,email", *people]))
    with local_server(study) as url:
        contacts = {"contact": "Simulated", "ethics_reference": "Simulated"}
        change_settings(
            study, pay={"rehearsal_budget_cents": 10_000_000}, server={"public_url": url}, **contacts
        )
        yield (
            "`launch --roster`",
            run("launch", study, "--recruiter", "single-use", "--roster", roster, "--yes"),
        )
    yield "`roster`", run("roster", study)
    yield "`reissue`", run("reissue", study, "7@class.example")


def pictures(scratch: Path, times: int, seed: int) -> Rows:
    """50 pictures of 1,024 px, and 10 viewers of 5 each"""
    study, folder = scratch / "study", write_pictures(scratch / "pictures", 50 * times, 1024, seed)
    yield "`init --pictures`", run("init", study, "--pictures", folder)
    change_settings(study, session={"trials": 5})
    yield "The first `serve`, until it answers", run("serve", study, "--port", 0, is_server=True)
    yield "`stimuli review`", run("stimuli", "review", "--study", study)
    yield "`stimuli exclude`", run("stimuli", "exclude", "0.jpg", "--study", study)
    yield from collecting(study, 10 * times, seed)
    yield from looking_after(study)


def points(scratch: Path, times: int, seed: int) -> Rows:
    """OSIE's 51 pictures, with real clicks and gaze"""
    if OSIE.is_dir():
        folder = enlarge(OSIE, scratch, pictures=times, viewers=1)
        sources = folder / "clicks.csv", "--images", folder / "images", "--against", folder / "gaze.csv"
        yield "`analyze --against`", run("analyze", *sources, "--sigma-px", 19)


def exams(scratch: Path, times: int, seed: int) -> Rows:
    """An exam of 40 scenes from 400 training scenes, and 10 takers"""
    exam, study, train = scratch / "exam.json", scratch / "study", scratch / "train"
    sizes = "--train-scenes", 400 * times, "--test-scenes", 40 * times
    yield "`turing scenes`", run("turing", "scenes", "--out", scratch, *sizes, "--seed", seed)
    yield "`turing vocabulary`", run("turing", "vocabulary", "--train", train, "--out", scratch / "v.toml")
    sources = "--train", train, "--test", scratch / "test"
    yield "`turing generate`", run("turing", "generate", *sources, "--out", exam)
    operating = "--images", scratch / "test", "--out", scratch / "operated.json", "--no-browser"
    yield (
        "`turing operate`, until it answers",
        run("turing", "operate", *sources[:2], *operating, is_server=True),
    )
    for system in ("blind", "pixels"):
        yield f"`turing run --system {system}`", run("turing", "run", exam, "--system", system)
    yield (
        "`turing run` for a person, until it answers",
        run("turing", "run", exam, "--no-browser", is_server=True),
    )
    yield "`init --exam`", run("init", study, "--exam", exam)
    yield from collecting(study, 10 * times, seed)
    yield "`turing results`", run("turing", "results", exam)


def environment(scratch: Path, times: int, seed: int) -> Rows:
    """24,000 steps"""
    yield "`AttentionMNIST-v0`", run(1000 * times, program=[sys.executable, "-c", STEPPING])


def cell(took: Timing) -> str:
    return " / ".join(f"{seconds:.{2 if took.wall_s < 0.5 else 1}f}" for seconds in took[:3])


def main() -> None:
    known = {
        each.__name__: each for each in (digits, experiment, class_list, pictures, points, exams, environment)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=known, default=known)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder, for the inputs to stay in")
    options = parser.parse_args()
    print("| Seconds / CPU seconds / longest silence | Small | Tenfold |\n|---|---|---|")
    for name in options.only:
        print(f"| **{known[name].__doc__}** | | |", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep or Path(scratch)
            small, tenfold = (known[name](folder / f"{name}-{n}", n, options.seed) for n in (1, 10))
            for (title, first), (_, second) in zip(list(small), tenfold, strict=True):
                print(f"| {title} | {cell(first)} | {cell(second)} |", flush=True)


if __name__ == "__main__":
    main()
