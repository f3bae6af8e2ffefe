"""Notices when no server was able to work, so that it costs participants neither time nor their place."""

import logging

from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import TrialRow, give_back_outage
from attention_mnist.core.task import is_overdue

HEARTBEAT_S = 4
_LONGEST_QUIET_S = 1.5 * HEARTBEAT_S

log = logging.getLogger("attention_mnist")


def _gap_start(tx: Transaction, now_s: float) -> float | None:
    last_beat_s = float(get_fact(tx, "heartbeat_at_s") or now_s)
    return last_beat_s if now_s - last_beat_s > _LONGEST_QUIET_S else None


def beat(tx: Transaction, now_s: float) -> None:
    """Records that a server works. A long gap since the last beat was an outage, and is given back."""
    tx.lock("heartbeat")
    if (since_s := _gap_start(tx, now_s)) is not None:
        give_back_outage(tx, since_s, now_s)
        log.info("No server ran for %.0f s; sessions under way keep their places and time", now_s - since_s)
    set_fact(tx, "heartbeat_at_s", repr(now_s))


def is_out_of_time(tx: Transaction, trial: TrialRow, now_s: float) -> bool:
    """A request can come before the first beat after an outage, which will move the deadline."""
    if not is_overdue(deadline_at_s=trial.deadline_at_s, now_s=now_s):
        return False
    since_s = _gap_start(tx, now_s)
    # A trial that began long after the last beat runs on a server with no background jobs.
    return since_s is None or not trial.started_at_s - _LONGEST_QUIET_S <= since_s <= trial.deadline_at_s
