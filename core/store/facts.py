"""The few named values that belong to the whole study, and the log of the researcher's actions."""

import time

from attention_mnist.core.store.transaction import Transaction


def get_fact(tx: Transaction, name: str) -> str | None:
    value: str | None = tx.value("SELECT value FROM facts WHERE name = :name", name=name)
    return value


def set_fact(tx: Transaction, name: str, value: str) -> None:
    tx.run(
        "INSERT INTO facts VALUES (:name, :value) ON CONFLICT (name) DO UPDATE SET value = :value",
        name=name,
        value=value,
    )


def drop_fact(tx: Transaction, name: str) -> None:
    tx.run("DELETE FROM facts WHERE name = :name", name=name)


def log_action(tx: Transaction, action: str, subject: str = "", reason: str = "") -> None:
    tx.insert("actions", done_at_s=time.time(), action=action, subject=subject, reason=reason)


def answer_to_challenge(tx: Transaction, challenge: str) -> str | None:
    return get_fact(tx, challenge_fact(challenge)) if challenge.isascii() and challenge.isalnum() else None


def challenge_fact(challenge: str) -> str:
    return f"challenge {challenge}"  # one each, since commands may ask at the same time


def is_entry_paused(tx: Transaction) -> bool:
    return get_fact(tx, "entry_paused") == "1"
