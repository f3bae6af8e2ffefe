"""The dashboard at 105,000 trials: how long each view takes, and what participants feel of it.

python -m benchmarks.dashboard [TRIALS]
"""

import random
import re
import secrets
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from attention_mnist.analysis.quality.stored import flag_backlog
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from attention_mnist.server.dashboard.jobs import INLINE_TRIALS_WHEN_IDLE
from attention_mnist.server.dashboard.logins import login_link
from attention_mnist.simulation.client import ApiClient
from attention_mnist.simulation.local_server import local_server
from benchmarks.large_study import make_large_study

KIND = "rehearsal"  # so that the overview works out money too
CLIENTS, PAUSE_S = 10, 0.1  # about 100 steps a second, as from 300 people
WATCH_S = 15
VIEWS = {
    "Overview": "",
    "Coverage": "coverage",
    "A stimulus": "stimuli/5",
    "Results": "results",
    "Sessions": "sessions",
    "A search": "sessions?q=0042",
    "A session with its replay": "sessions/7",
    "Export": "export",
    "Log": "log",
}


def make_study(folder: Path, trials: int) -> Path:
    settings = Settings.model_validate({"coverage": {"target": 100_000}})
    with (
        Study.open(make_large_study(folder, trials, settings=settings)) as study,
        study.database.write() as tx,
    ):
        tx.run("DELETE FROM coverage WHERE kind = :kind", kind=KIND)
        for table in ("batches", "sessions", "coverage"):
            tx.run(f"UPDATE {table} SET kind = :kind WHERE kind = 'simulated'", kind=KIND)
        # Everyone has ids and has typed something, so that the pages have them all to mask.
        tx.run("INSERT INTO identities SELECT id, 'link', token, visit, '{}' FROM sessions")
        tx.run("UPDATE sessions SET feedback = 'Thank you. My id is ' || token")
    return folder


def take_part(url: str, link: str, waits_s: list[float], stop: threading.Event) -> None:
    api, state = ApiClient(url), {"stage": "done"}
    while not stop.wait(random.uniform(0, 2 * PAUSE_S)):
        started_s = time.perf_counter()
        if trial := state.get("trial"):
            click = {"x_px": random.uniform(60, 210), "y_px": random.uniform(40, 210)}
            step = click if trial["step"] == "click" else {"classes": ["3"]}
            state = api.call(trial["step"], {"trial": trial["number"], "episode": trial["episode"], **step})
        elif state["stage"] == "rest":
            state = api.call("advance", {key: state[key] for key in ("stage", "trials_done")})
        else:
            state = api.call("consent", {"link": link, "visit": secrets.token_urlsafe(18)})
        waits_s.append(time.perf_counter() - started_s)
    api.close()


def report_waits(name: str, url: str, link: str, meanwhile: Callable[[], object]) -> None:
    waits_s, stop, started_s = list[float](), threading.Event(), time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(take_part, url, link, waits_s, stop) for _ in range(CLIENTS)]
        try:
            meanwhile()
        finally:
            stop.set()
        for client in clients:
            client.result()
    cuts = statistics.quantiles(waits_s, n=100)
    print(
        f"| {name} | {time.perf_counter() - started_s:.0f} | {1000 * cuts[49]:.1f} | {1000 * cuts[98]:.1f} |"
    )


def _is_behind(study: Study) -> bool:
    with study.database.read() as tx:
        return flag_backlog(tx, KIND) > INLINE_TRIALS_WHEN_IDLE


def main(folder: Path) -> None:
    with Study.open(folder) as study, local_server(folder) as url:
        link = study.open_batch(KIND, 100_000, trials_only=True).link_code
        researcher = httpx.Client(base_url=f"{url}/dashboard/", timeout=600)
        researcher.post(login_link(study, url))

        def view(path: str) -> httpx.Response:
            return researcher.get(path).raise_for_status()

        def first_count() -> None:
            while _is_behind(study):
                view("")
                view("results")
                time.sleep(2)

        def watch() -> None:
            for _ in range(WATCH_S // 5):
                view("")
                view("results")
                time.sleep(5)

        def export() -> None:
            [key, *_] = re.findall(r'name="form_key" value="(\w+)"', view("export").text)
            researcher.post("export", data={"form_key": key}).raise_for_status()

        first_ms = {name: 1000 * view(path).elapsed.total_seconds() for name, path in VIEWS.items()}
        print("| Meanwhile | Seconds | Participants' median wait, ms | 99th percentile |\n|---|---|---|---|")
        report_waits("First flags and click maps", url, link, first_count)
        report_waits("No dashboard", url, link, lambda: time.sleep(WATCH_S))
        report_waits("Overview and results open", url, link, watch)
        report_waits("A CSV download", url, link, export)
        print("\n| View | First, ms | Median of 5, ms |\n|---|---|---|")
        for name, path in VIEWS.items():
            later_ms = statistics.median(1000 * view(path).elapsed.total_seconds() for _ in range(5))
            print(f"| {name} | {first_ms[name]:.0f} | {later_ms:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(make_study(Path(scratch) / "study", int(sys.argv[1]) if sys.argv[1:] else 105_000))
