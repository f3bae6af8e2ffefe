"""Which endings of a session are paid in full, and which in part."""

from attention_mnist.core.store.sessions import Outcome

PAID_IN_FULL: tuple[Outcome, ...] = ("finished", "ended_by_us")
PAID_IN_PART: tuple[Outcome, ...] = ("stopped_early", "failed_check")
