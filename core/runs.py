"""Long runs of a model, in the click task or an exam: asking again, saving, resuming and giving up."""

import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import cache_folder, log
from attention_mnist.core.task import RuleError
from attention_mnist.core.user_code import OwnCode, cause_of, without_secrets

PAUSES_S = (0.5, 2.0, 0)  # after each try of a talking model's call that raised an error
GIVE_UP_AFTER = 5  # failures in a row
MOST_AT_ONCE = 256
_LARGEST_FILE_BYTES = 2**30

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    """How a model is taken through its trials."""

    limit: int | None = None  # only so many stimuli
    at_once: int = 1
    restart: bool = False  # drops what an earlier run saved
    controls: bool | None = None  # whether to play again with random and with people's glimpses
    finished: list[Path] = field(default_factory=list, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not 1 <= self.at_once <= MOST_AT_ONCE or (self.limit is not None and self.limit < 1):
            raise UserError(f"limit must be at least 1, and at_once from 1 to {MOST_AT_ONCE}.")

    def end(self) -> None:
        """Drops what a whole run saved, so that a model which was retrained unnoticed plays again."""
        while self.finished and self.limit is None:
            self.finished.pop().unlink(missing_ok=True)


class Failed(UserError):
    """No try gave a valid answer."""

    def __init__(self, cause: str, *, raised: bool = False) -> None:
        super().__init__(cause)
        self.raised = raised  # the last call ended in an error, such as a time-out, and not in a reply


class Outcome(NamedTuple):
    steps: Any  # as JSON can hold them
    failures: Sequence[Failed] = ()


def ask(call: Callable[[str], T], own: OwnCode | None) -> T:
    """`call` raises RuleError for an invalid answer, and is told on its next try what was wrong."""
    complaint, secrets = "", own.secrets if own else ()
    for pause_s in PAUSES_S:
        try:
            return call(complaint)
        except UserError:
            raise
        except Exception as error:
            last = error
            if isinstance(error, RuleError):
                complaint = without_secrets(str(error), secrets)
            elif own is None:
                raise
            elif own.talks:
                time.sleep(pause_s)
    raised = not isinstance(last, RuleError)
    raise Failed(cause_of(last, secrets) if raised else complaint, raised=raised) from last


def commonest(causes: Sequence[object]) -> str:
    return Counter(map(str, causes)).most_common(1)[0][0]


class Runner(Generic[T]):
    """Takes players of type T through trials. Each thread has a player of its own.

    `setting` is all that a trial depends on besides the model and the trial's key.
    """

    def __init__(self, name: str, own: OwnCode | None, make: Callable[[], T], run: Run, setting: object):
        self._name, self._own, self._make, self._run = name, own, make, run
        self._threads, self._lock = threading.local(), threading.Lock()
        self._in_a_row: list[Failed] = []
        self._has_succeeded = self._has_ended = False
        self._stopped_by: UserError | None = None
        self._file = None
        if own and own.version:
            digest = hashlib.sha256(repr((own.version, version("attention-mnist"), setting)).encode())
            self._file = cache_folder() / "runs" / f"{digest.hexdigest()[:24]}.jsonl"

    def ask(self, call: Callable[[], Any]) -> Any:
        if self._stopped_by or self._has_ended:  # other threads make no further call
            raise self._stopped_by or UserError("The run has ended.")
        return ask(lambda complaint: call(), self._own)

    def count(self, failure: Failed | None) -> None:
        """Gives up on a model that never answers well, or whose calls have all begun to raise errors."""
        with self._lock:
            if failure is None or (self._has_succeeded and not failure.raised):
                self._in_a_row, self._has_succeeded = [], True
            elif not self._threads.failed_before:  # or a few bad stimuli would stop every later run
                self._in_a_row.append(failure)
            if len(self._in_a_row) >= GIVE_UP_AFTER:
                self._give_up()

    def all(
        self, keys: Sequence[str], play: Callable[[T, int], Outcome], report: Callable[[int, int], None]
    ) -> list[Outcome]:
        """`play` gets a player and a place in `keys`, for each key that no earlier run has finished.

        An invalid reply is final, but what an error cost, such as an outage, the next run tries again.
        """
        saved = self._saved()
        done = {at: outcome for at, key in enumerate(keys) if (outcome := saved.get(key))}
        self._has_succeeded = any(saved.values())
        unsaved: list[tuple[str, Outcome | None]] = []  # until the model is seen to work at all
        if done:
            note = "%s: %d of %d come from an earlier run. To do them again, add --restart."
            log.warning(note, self._name, len(done), len(keys))

        def one(at: int) -> None:
            if not hasattr(self._threads, "player"):
                self._threads.player = self._make()
            self._threads.failed_before, final = keys[at] in saved, None
            try:
                done[at] = outcome = play(self._threads.player, at)
                final = None if any(each.raised for each in outcome.failures) else outcome
            finally:
                with self._lock:
                    if at in done or self._stopped_by:
                        unsaved.append((keys[at], final))
                    while unsaved and self._has_succeeded:
                        self._save(*unsaved.pop())
                    report(len(done), len(keys))

        report(len(done), len(keys))
        self._each(one, [at for at in range(len(keys)) if at not in done])
        if self._in_a_row and not self._has_succeeded:
            self._give_up()
        met_errors = any(failure.raised for each in done.values() for failure in each.failures)
        if self._file and self._own and not (self._own.talks or met_errors):  # replies may have cost money
            self._run.finished.append(self._file)
        return [done[at] for at in range(len(keys))]

    def _each(self, one: Callable[[int], None], places: list[int]) -> None:
        pool = ThreadPoolExecutor(self._run.at_once)
        try:
            if self._run.at_once == 1 or self._own is None:
                for at in places:
                    one(at)
            else:
                for future in as_completed([pool.submit(one, at) for at in places]):
                    future.result()
        except KeyboardInterrupt:
            if self._file:
                log.warning("What %s has finished is saved. The same command goes on from there.", self._name)
            raise
        finally:
            self._has_ended = True
            pool.shutdown(wait=False, cancel_futures=True)

    def _give_up(self) -> None:
        last = self._in_a_row[-1]
        what = "raised an error" if last.raised else "broke a rule of the task"
        when = f"{GIVE_UP_AFTER} times in a row" if self._has_succeeded else "every time"
        resume = " The same command goes on from here." if self._file and self._has_succeeded else ""
        message = f"{self._name} {what} {when}, so the run has stopped.{resume} The last time: {last}"
        self._stopped_by = self._stopped_by or UserError(message)
        raise self._stopped_by from last

    def _saved(self) -> dict[str, Outcome | None]:
        """None stands for a trial that met an error."""
        if self._file is None:
            return {}
        self._file.parent.mkdir(parents=True, exist_ok=True)
        saved: dict[str, Outcome | None] = {}
        files = self._own.files if self._own else {}
        with self._file.open("w+b" if self._run.restart else "a+b") as file:
            if file.tell() > _LARGEST_FILE_BYTES:
                raise UserError(f"{self._file} is too large to be a saved run. Add --restart.")
            file.seek(0)
            for line in file:
                entry = line.rpartition(b" ")[0]
                if line.rstrip() == _with_checksum(entry):  # or a crash cut it short, or it is damaged
                    key, found, stamps = json.loads(entry)
                    if dict(stamps).items() <= files.items():
                        saved[key] = found and Outcome(found[0], [*map(Failed, found[1])])
        return saved

    def _save(self, key: str, outcome: Outcome | None) -> None:
        if self._file and self._own:
            entry = json.dumps([key, outcome, self._own.unchanged_files()], default=str)
            with self._file.open("ab") as file:
                file.write(b"\n" + _with_checksum(entry.encode()))


def _with_checksum(entry: bytes) -> bytes:
    return b"%s %s" % (entry, hashlib.sha256(entry).hexdigest()[:8].encode())
