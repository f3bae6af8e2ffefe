"""Runs `pay` in processes that are killed, once at each of its steps.

A step is the moment before or after a commit, or before or after a request takes effect. Nothing else changes
what the next run finds. Steps are told apart by their place in the code, and by the marketplace's operation.
"""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal

from attention_mnist.core import fieldwork
from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.marketplace import Account
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.simulation.marketplaces.clock import Clock
from attention_mnist.simulation.marketplaces.marketplace import Marketplace, Moment
from attention_mnist.simulation.rehearsal.processes import next_line
from attention_mnist.simulation.rehearsal.study import RehearsalStudy, recruiters

Job = Literal["pay", "payment_list", "record_list_paid"]

_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows, SIGTERM is as sudden


class Payer:
    def __init__(self, process: subprocess.Popen[str], market: Marketplace | None) -> None:
        self.killed_at: list[str] = []
        self._process, self._market = process, market

    def run(self, job: Job, batch_id: int) -> None:
        """Runs the job again and again, until it meets no step at which it has yet to be killed."""
        kills = -1
        while kills < len(self.killed_at):
            kills = len(self.killed_at)
            self._run_once(job, batch_id)

    def _run_once(self, job: Job, batch_id: int) -> None:
        victim: SimpleQueue[int] = SimpleQueue()

        def at_call(operation: str, moment: Moment) -> None:
            if (step := f"{moment} {operation}") not in self.killed_at and len(self.killed_at) == kills:
                self.killed_at.append(step)
                os.kill(victim.get(), _KILL)
                raise ConnectionAbortedError

        kills, ahead_s = len(self.killed_at), self._market.clock.ahead_s if self._market else 0
        order = {"job": job, "batch_id": batch_id, "ahead_s": ahead_s, "spared": self.killed_at}
        with self._market.watched(at_call) if self._market else nullcontext():
            print(json.dumps(order), file=self._process.stdin)
            victim.put(int(next_line(self._process)))
            while not (line := next_line(self._process)).startswith("exit "):
                self.killed_at.append(line)
        if (line == "exit 0") != (len(self.killed_at) == kills):
            raise ChildProcessError(f"`pay` ended unexpectedly, with {line}. Its message is above.")


def _tell(line: str) -> None:
    try:
        os.write(sys.stdout.fileno(), f"{line}\n".encode())
    except BrokenPipeError:  # the rehearsal was interrupted
        os._exit(1)


def _work(folder: Path, job: Job, batch_id: int, ahead_s: float, spared: list[str]) -> None:
    _tell(str(os.getpid()))

    def at_step(step: str) -> None:
        if step not in spared:
            _tell(step)
            os.kill(os.getpid(), _KILL)

    with RehearsalStudy.open(folder, clock=Clock(ahead_s)) as study, suppress(UserError):
        _report_commits(study, at_step)
        arguments: list[Any] = [study, recruiters()] if job == "pay" else [study]
        getattr(fieldwork, job)(*arguments, batch_id=batch_id)


def _report_commits(study: RehearsalStudy, at_step: Callable[[str], None]) -> None:
    write = study.database.write

    @contextmanager
    def reporting_write() -> Iterator[Transaction]:
        *_, outer, caller, _, _ = traceback.extract_stack(limit=4)
        place = f"{outer.name} > {caller.name}:{caller.lineno}"
        with write() as tx:
            yield tx
            at_step(f"before commit in {place}")
        at_step(f"after commit in {place}")

    study.database.write = reporting_write  # type: ignore[method-assign]


def _load_clients() -> None:
    from attention_mnist.mturk.client import Client as MturkClient
    from attention_mnist.prolific.client import Client as ProlificClient

    account = Account("http://127.0.0.1", "http://127.0.0.1", stand_in=True)
    for client in (MturkClient(account), ProlificClient(account)):
        client.close()


def _take_orders(folder: Path) -> None:
    _load_clients()  # once, since forking hands them on to each of the many runs
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    for line in sys.stdin:
        run = context.Process(target=_work, args=(folder,), kwargs=json.loads(line))
        run.start()
        run.join()
        _tell(f"exit {run.exitcode}")


if __name__ == "__main__":
    _take_orders(Path(sys.argv[1]))
