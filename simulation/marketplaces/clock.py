"""Time that can be skipped."""

import time
from dataclasses import dataclass

MINUTE_S = 60
HOUR_S = 3600
DAY_S = 86_400


@dataclass
class Clock:
    ahead_s: float = 0

    def __call__(self) -> float:
        return time.time() + self.ahead_s

    def advance(self, seconds: float) -> None:
        self.ahead_s += seconds
