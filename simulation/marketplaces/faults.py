"""What goes wrong between a client and a marketplace, by chance or on cue."""

import random
from collections import Counter, defaultdict, deque
from typing import Literal

Fault = Literal["throttled", "server_error", "lost_request", "server_error_after", "lost_reply"]
AFTER_THE_EFFECT: tuple[Fault, ...] = ("server_error_after", "lost_reply")


class Faults:
    def __init__(self, seed: int) -> None:
        self.chances: dict[Fault, float] = {}  # for each call
        self.injected: Counter[str] = Counter()
        self._random = random.Random(seed)
        self._cued: defaultdict[str, deque[Fault | None]] = defaultdict(deque)

    def cue(self, operation: str, *faults: Fault | None) -> None:
        """The next calls of `operation` meet these faults in turn. None lets a call through."""
        self._cued[operation].extend(faults)

    def clear(self) -> None:
        self.chances = {}
        self._cued.clear()

    def draw(self, operation: str) -> Fault | None:
        if self._cued[operation]:
            fault = self._cued[operation].popleft()
        else:
            weights = [*self.chances.values(), 1 - sum(self.chances.values())]
            fault = self._random.choices([*self.chances, None], weights)[0]
        if fault:
            self.injected[fault] += 1
        return fault
