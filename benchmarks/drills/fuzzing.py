"""Damaged and oversized files must be read or refused: no traceback and no hang."""

import signal
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random

from attention_mnist.core.errors import UserError
from benchmarks.drills.formats import FORMATS
from benchmarks.drills.mutations import mutate
from benchmarks.drills.oversized import oversized_files
from benchmarks.drills.report import Report

HANG_CPU_S = 10


class Hang(BaseException):
    """Not an Exception, so that no parser's own handler can swallow it."""


@contextmanager
def _processor_limit(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise Hang(f"still at work after {seconds} s")

    usual = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)


def fuzz_format(folder: Path, name: str, cases: Sequence[int]) -> Report:
    """A case depends only on its number and the sample. Each place that fails is reported once.

    Oversized forms of the same files follow.
    """
    sample, outcomes, faults = FORMATS[name](folder), Counter[str](), {}
    sample.read()
    for case in cases:
        rng = Random(f"{name} {case}")
        file = rng.choice(sample.files)
        whole = file.read_bytes()
        file.write_bytes(mutate(whole, rng))
        try:
            with _processor_limit(HANG_CPU_S), warnings.catch_warnings(action="ignore"):
                sample.read()
            outcomes["read"] += 1
        except UserError:
            outcomes["refused"] += 1
        except (Exception, Hang) as fault:  # noqa: BLE001 - this is what the drill looks for
            place = f"{type(fault).__name__} at {_place(fault)}"
            faults.setdefault(place, f"{name}, case {case}, {file.name}: {place}: {str(fault)!r:.120}")
        file.write_bytes(whole)
    too_large = oversized_files(sample)
    return Report(
        {"cases": len(cases), **outcomes, **too_large.figures}, [*faults.values(), *too_large.faults]
    )


def _place(fault: BaseException) -> str:
    """The last line of our own code that was reached."""
    frames = traceback.extract_tb(fault.__traceback__)
    ours = [
        frame
        for frame in frames
        if "site-packages" not in frame.filename and "/lib/python" not in frame.filename
    ]
    return f"{'/'.join(Path(ours[-1].filename).parts[-2:])}:{ours[-1].lineno}"
