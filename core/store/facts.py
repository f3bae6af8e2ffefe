"""The few named values that belong to the whole study, and the log of the researcher's actions."""

import time

import sqlalchemy as sa

from attention_mnist.core.store.tables import actions, facts
from attention_mnist.core.store.transaction import Transaction

_VALUE = sa.select(facts.c.value).where(facts.c.name == sa.bindparam("name"))


def get_fact(tx: Transaction, name: str) -> str | None:
    value: str | None = tx.value(_VALUE, name=name)
    return value


def set_fact(tx: Transaction, name: str, value: str) -> None:
    tx.upsert(facts, [{"name": name, "value": value}], update=["value"])


def drop_fact(tx: Transaction, name: str, **equal: str) -> None:
    tx.delete(facts, name=name, **equal)


def log_action(tx: Transaction, action: str, subject: str = "", reason: str = "") -> None:
    tx.insert(actions, done_at_s=time.time(), action=action, subject=subject, reason=reason)


def answer_to_challenge(tx: Transaction, challenge: str) -> str | None:
    return get_fact(tx, challenge_fact(challenge)) if challenge.isascii() and challenge.isalnum() else None


def challenge_fact(challenge: str) -> str:
    return f"challenge {challenge}"  # one each, since commands may ask at the same time


def last_done_s(tx: Transaction, action: str, subject: str) -> float:
    """When the researcher last did this, or 0."""
    done = sa.select(sa.func.max(actions.c.done_at_s)).where(
        actions.c.action == action, actions.c.subject == subject
    )
    return float(tx.value(done) or 0)


def is_entry_paused(tx: Transaction) -> bool:
    return get_fact(tx, "entry_paused") == "1"
