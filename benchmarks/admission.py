"""Times arriving and consenting in batches of two sizes: python -m benchmarks.admission [SESSIONS ...]

The batch is the dearest kind: a paid experiment on a link, whose made-up sessions have never been synced.
The sizes take turns, in this process and without HTTP. Each newcomer stops at once, so nobody is under way.
PostgreSQL is vacuumed first, as it does itself while a real batch fills. Without that, the minute after so
many sessions are loaded at once is nearly three times as slow.
"""

import os
import secrets
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg

from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.core.sessions.expiry import end_expired
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from attention_mnist.server.app import create_app
from benchmarks.recruiting import add_sessions
from benchmarks.scratch_database import empty_database

NEWCOMERS = 200
FACTOR = {"name": "mask", "vary": "between", "levels": {"none": {"background": "none"}, "usual": {}}}


def admission(folder: Path, database: str, sessions: int, stack: ExitStack) -> Callable[[], float]:
    """Gives what admits one more person, and says how many seconds that took."""
    settings = {
        "factor": [FACTOR],
        "pay": {"budget_cents": 500 * (sessions + NEWCOMERS)},
        "server": {"database": database, "arrivals_per_minute": NEWCOMERS},
    }
    study = stack.enter_context(Study.open(Study.create(folder, settings=Settings.model_validate(settings))))
    batch = study.open_batch("live", sessions + NEWCOMERS, details={"fees": {}})
    add_sessions(study, batch, sessions)
    end_expired(study)  # as a server does every few seconds
    if not study.database.path:
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
    transport = httpx.WSGITransport(create_app(study, recruiters_for(study)))
    client, link = httpx.Client(transport=transport, base_url="http://127.0.0.1"), {"link": batch.link_code}

    def admit() -> float:
        started_s = time.perf_counter()
        version = client.post("/api/arrive", json=link).raise_for_status().json()["consent"]["version"]
        consent = link | {"visit": secrets.token_hex(16), "version": version, "adult": True}
        token = client.post("/api/consent", json=consent).raise_for_status().json()["token"]
        taken_s = time.perf_counter() - started_s
        client.post("/api/stop", headers={"Authorization": f"Bearer {token}"}).raise_for_status()
        return taken_s

    return admit


def main() -> None:
    sizes = [int(word) for word in sys.argv[1:]] or [1000, 100_000]
    print(f"{'Median ms, by sessions':<24}" + "".join(f"{size:>10,}" for size in sizes))
    for name in ("SQLite", "PostgreSQL"):
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            admissions = []
            for size in sizes:
                database = "sqlite"
                if name == "PostgreSQL":
                    database = stack.enter_context(
                        empty_database(os.environ["ATTENTION_MNIST_TEST_POSTGRES"])
                    )
                admissions.append(admission(Path(scratch) / str(size), database, size, stack))
            times_s = [[admit() for admit in admissions] for _ in range(NEWCOMERS)]
        medians_ms = [1000 * statistics.median(each) for each in zip(*times_s, strict=True)]
        print(f"{name:<24}" + "".join(f"{each:>10.1f}" for each in medians_ms))


if __name__ == "__main__":
    main()
