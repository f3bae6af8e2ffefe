"""The ways in which a session ends."""

from typing import Literal

Outcome = Literal["finished", "ended_by_us", "stopped_early", "failed_check", "vanished"]
PAID_IN_FULL: tuple[Outcome, ...] = ("finished", "ended_by_us")
PAID_IN_PART: tuple[Outcome, ...] = ("stopped_early", "failed_check")
