"""What a drill found."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

PATIENCE_S = 300  # the longest wait for anything; generous, so that a crowded machine fails no drill


@dataclass
class Report:
    figures: dict[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # broken promises; a drill passes if there is none
    warnings: Counter[str] = field(default_factory=Counter)  # of the servers, such as why they asked to retry

    def require(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.faults.append(otherwise)


class CannotRun(Exception):
    """This machine lacks what the drill needs. The message says what."""


def wait_until(condition: Callable[[], object], what: str) -> float:
    """Returns the seconds waited."""
    start_s = time.monotonic()
    while not condition():
        if time.monotonic() - start_s > PATIENCE_S:
            raise TimeoutError(f"Waited {PATIENCE_S} s for {what}.")
        time.sleep(0.01)
    return time.monotonic() - start_s
