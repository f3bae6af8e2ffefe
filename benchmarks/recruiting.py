"""Times our side of recruiting on made-up sessions: python -m benchmarks.recruiting [SESSIONS ...]"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from attention_mnist.core.fieldwork import ledger_rows, payment_list, status, sync
from attention_mnist.core.payments.budget import money
from attention_mnist.core.payments.hourly_pay import hourly_pay
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.links import link_recruiters
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study


def add_sessions(study: Study, batch: Batch, count: int) -> None:
    """To a study that has none. One in ten stopped early."""
    chance, groups, rows = random.Random(0), list(batch.terms.groups), []
    for number in range(count):
        finished = chance.random() < 0.9
        rows.append(
            {
                "participant_id": number + 1,
                "batch_id": batch.id,
                "kind": batch.kind,
                **dict.fromkeys(("token", "visit", "completion_code"), f"C{number}"),
                "stage": "done",
                "outcome": "finished" if finished else "stopped_early",
                "between_levels": groups[number % len(groups)],
                "trials_planned": 10,
                **dict.fromkeys(("trials_done", "trials_finished"), 10 if finished else 3),
                "score": chance.uniform(0, 36),
                "started_at_s": 0,
                "expires_at_s": 0,
                "ended_at_s": chance.uniform(600, 1500),
            }
        )
    with study.database.write() as tx:
        tx.insert_many("participants", ["pseudonym"], [[f"p-{number}"] for number in range(count)])
        tx.insert_many("sessions", list(rows[0]), (list(row.values()) for row in rows))


def timings(study: Study, count: int) -> dict[str, float]:
    add_sessions(study, study.open_batch("live", count), count)
    pay, recruiters = study.settings.pay, link_recruiters()

    def funds() -> None:
        with study.database.read() as tx:
            money(tx, pay, "live")
            hourly_pay(tx, "live")

    steps: dict[str, Callable[[], object]] = {
        "money and hourly pay, never synced": funds,
        "first sync": lambda: sync(study, recruiters),
        "sync with nothing new": lambda: sync(study, recruiters),
        "money and hourly pay": funds,
        "status": lambda: status(study),
        "payment list": lambda: payment_list(study),
        "ledger export": lambda: ledger_rows(study),
    }
    return {name: cpu_ms(step) for name, step in steps.items()}


def cpu_ms(step: Callable[[], object]) -> float:
    started = time.process_time()
    step()
    return 1000 * (time.process_time() - started)


def main() -> None:
    sizes, columns = [int(word) for word in sys.argv[1:]] or [1050, 10_500], []
    settings = Settings.model_validate({"pay": {"budget_cents": 10**9}})
    for count in sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            Study.open(Study.create(Path(folder) / "study", settings=settings)) as study,
        ):
            columns.append(timings(study, count))
    print(f"{'CPU ms, by sessions':<42}" + "".join(f"{count:>10,}" for count in sizes))
    for name in columns[0]:
        print(f"{name:<42}" + "".join(f"{column[name]:>10,.0f}" for column in columns))


if __name__ == "__main__":
    main()
