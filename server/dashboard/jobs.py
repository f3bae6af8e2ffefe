"""Work that could hold up participants runs in another process, since they share this one's interpreter."""

import logging
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO

from filelock import FileLock, Timeout

from attention_mnist.analysis.quality.stored import flag_backlog, refresh_flags
from attention_mnist.core.errors import UserError
from attention_mnist.core.store.counts import is_anyone_taking_part
from attention_mnist.core.study import Study

# Trials that a request may read itself, at about 0.1 ms each.
INLINE_TRIALS = 600
INLINE_TRIALS_WHEN_IDLE = 2000
REST_S = 10  # between two workers

log = logging.getLogger("attention_mnist")


class Jobs:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._checking = threading.Lock()
        self._rested_at_s: dict[str, float] = {}

    def catch_up(self, kind: str) -> bool:
        """Says whether flags and summaries are up to date. A large backlog is left to a worker."""
        with self._study.database.read() as tx:
            if not (backlog := flag_backlog(tx, kind)):
                return True
            small = backlog <= (INLINE_TRIALS if is_anyone_taking_part(tx) else INLINE_TRIALS_WHEN_IDLE)
        rested = time.monotonic() >= self._rested_at_s.get(kind, 0)
        if not (small or rested) or not self._checking.acquire(blocking=False):
            return False
        if not small:
            threading.Thread(target=self._in_background, args=(kind,), daemon=True).start()
            return False
        try:
            refresh_flags(self._study, kind)
        finally:
            self._checking.release()
        return True

    def export(self, kind: str, format: str, *, free_text: bool) -> IO[bytes]:
        """A zip file that vanishes when it is closed."""
        try:  # on a file, since the second of two clicks may reach the server's other process
            held = FileLock(self._study.folder / ".export.lock").acquire(blocking=False)
        except Timeout:
            raise UserError("Another export is being prepared. Try again when it is done.") from None
        with held:
            archive = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
            try:
                self._work("export", kind, format, *["free-text"] * free_text, output=archive)
            except BaseException:
                archive.close()
                raise
        return archive

    def _in_background(self, kind: str) -> None:
        try:
            self._work("flags", kind)
        except (UserError, OSError) as error:
            log.warning("The dashboard could not update its flags: %s", error)
        finally:
            self._rested_at_s[kind] = time.monotonic() + REST_S
            self._checking.release()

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
