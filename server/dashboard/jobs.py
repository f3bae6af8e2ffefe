"""Work that could hold up participants runs in another process, since they share this one's interpreter."""

import logging
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import IO, NamedTuple

from attention_mnist.analysis.quality.stored import flag_backlog, refresh_flags
from attention_mnist.core.errors import UserError
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.server.dashboard.tallies import refresh_tallies, tally_backlog

# Trials that a request may read itself, at about 0.1 ms each.
INLINE_TRIALS = 600
INLINE_TRIALS_WHEN_IDLE = 2000
REST_S = 10  # between two workers

log = logging.getLogger("attention_mnist")


class Job(NamedTuple):
    backlog: Callable[[Transaction, str], int]
    refresh: Callable[[Study, str], None]


JOBS = {"flags": Job(flag_backlog, refresh_flags), "tallies": Job(tally_backlog, refresh_tallies)}


class Jobs:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._running = {name: threading.Lock() for name in (*JOBS, "export")}
        self._rested_at_s: dict[tuple[str, str], float] = {}

    def catch_up(self, name: str, kind: str) -> bool:
        """Does a small backlog now and leaves a large one to a worker. Says whether all is up to date."""
        with self._study.database.read() as tx:
            if not (backlog := JOBS[name].backlog(tx, kind)):
                return True
            busy = tx.value("SELECT 1 FROM sessions WHERE outcome IS NULL AND kind <> 'pilot' LIMIT 1")
        small = backlog <= (INLINE_TRIALS if busy else INLINE_TRIALS_WHEN_IDLE)
        rested = time.monotonic() >= self._rested_at_s.get((name, kind), 0)
        if not (small or rested) or not self._running[name].acquire(blocking=False):
            return False
        if not small:
            threading.Thread(target=self._in_background, args=(name, kind), daemon=True).start()
            return False
        try:
            JOBS[name].refresh(self._study, kind)
        finally:
            self._running[name].release()
        return True

    def export(self, kind: str, format: str, *, free_text: bool) -> IO[bytes]:
        """A zip file that vanishes when it is closed."""
        if not self._running["export"].acquire(blocking=False):
            raise UserError("Another export is being prepared. Try again when it is done.")
        archive = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
        try:
            self._work("export", kind, format, *["free-text"] * free_text, output=archive)
        except BaseException:
            archive.close()
            raise
        finally:
            self._running["export"].release()
        return archive

    def _in_background(self, name: str, kind: str) -> None:
        try:
            self._work(name, kind)
        except (UserError, OSError) as error:
            log.warning("The dashboard could not update its %s: %s", name, error)
        finally:
            self._rested_at_s[name, kind] = time.monotonic() + REST_S
            self._running[name].release()

    def _work(self, *arguments: str, output: IO[bytes] | None = None) -> None:
        worker = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.worker", self._study.folder.resolve(), *arguments],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
        if worker.returncode:
            last_words = worker.stderr.strip().rpartition("\n")[2]
            raise UserError(last_words or "The work was stopped, perhaps for lack of memory.")
