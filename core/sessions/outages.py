"""Notices when no server was able to work, so that participants are not blamed for it."""

import logging

from attention_mnist.core.store.database import Transaction
from attention_mnist.core.store.facts import get_fact, set_fact

HEARTBEAT_S = 4
_LONGEST_QUIET_S = 3 * HEARTBEAT_S

log = logging.getLogger("attention_mnist")


def _gap_start(tx: Transaction, now_s: float) -> float | None:
    last_beat_s = float(get_fact(tx, "heartbeat_at_s") or now_s)
    return last_beat_s if now_s - last_beat_s > _LONGEST_QUIET_S else None


def beat(tx: Transaction, now_s: float) -> None:
    """Records that a server works. A long gap since the last beat was an outage, and is not idle time."""
    tx.lock("heartbeat")
    if (since_s := _gap_start(tx, now_s)) is not None:
        tx.insert("outages", started_at_s=since_s, ended_at_s=now_s)
        tx.run(
            "UPDATE sessions SET expires_at_s = expires_at_s + :gap WHERE outcome IS NULL",
            gap=now_s - since_s,
        )
        log.info("No server ran for %.0f s; sessions under way keep their places", now_s - since_s)
    set_fact(tx, "heartbeat_at_s", repr(now_s))


def outage_between(tx: Transaction, start_s: float, end_s: float, *, now_s: float) -> bool:
    unrecorded_since_s = _gap_start(tx, now_s)  # a request can come before the first beat after an outage
    return (unrecorded_since_s is not None and unrecorded_since_s < end_s) or bool(
        tx.value(
            "SELECT count(*) FROM outages WHERE started_at_s < :end_s AND ended_at_s > :start_s",
            start_s=start_s,
            end_s=end_s,
        )
    )
