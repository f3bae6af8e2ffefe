"""What a database knows about having been a backup."""

import json

import sqlalchemy as sa

from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.tables import actions, batches, logins, sessions
from attention_mnist.core.store.transaction import Transaction

BACKUP_TIME = "backup_at_s"  # a fact that only a backup has


def backup_time_s(tx: Transaction) -> float | None:
    """When the backup was made that this database comes from, if it comes from one."""
    return float(made) if (made := get_fact(tx, BACKUP_TIME)) else None


def restore_time_s(tx: Transaction, now_s: float) -> float | None:
    """When this database was first used in the place of another. Nobody can have used that one since."""
    if (backup_at_s := backup_time_s(tx)) is None:
        return None
    noticed_for_s, noticed_at_s = json.loads(get_fact(tx, "restore_noticed") or "[null, null]")
    if noticed_for_s == backup_at_s:
        return float(noticed_at_s)
    set_fact(tx, "restore_noticed", json.dumps([backup_at_s, now_s]))
    return now_s


def note_restored(tx: Transaction, backup_at_s: float) -> None:
    set_fact(tx, BACKUP_TIME, repr(backup_at_s))
    set_fact(tx, "restore_noticed", "")  # it may have been in use before
    tx.delete(logins)  # they may have been used or ended since


def money_is_known(tx: Transaction) -> bool:
    """Whether it has all that was promised and paid: it is no backup, or `restore` has completed it."""
    return get_fact(tx, BACKUP_TIME) in (None, get_fact(tx, "money_known"))


def note_money_known(tx: Transaction) -> None:
    set_fact(tx, "money_known", get_fact(tx, BACKUP_TIME) or "")


def last_active_s(tx: Transaction) -> float:
    """A backup is no older than this."""
    times = (batches.c.created_at_s, actions.c.done_at_s, sessions.c.started_at_s, sessions.c.ended_at_s)
    latest = [tx.value(sa.select(sa.func.max(each))) or 0 for each in times]
    return float(max(float(get_fact(tx, "heartbeat_at_s") or 0), *latest))
