"""A retired database can be read but refuses every write, so that a study never has two live copies.

Triggers enforce it. They also stop a server that was already running, and cost a live database nothing.
"""

from collections.abc import Iterable

from attention_mnist.core.store.database import RETIRED
from attention_mnist.core.store.facts import drop_fact, get_fact, set_fact
from attention_mnist.core.store.transaction import Transaction

_NAME = "attention_mnist_retired"


def successor_of(tx: Transaction) -> str | None:
    """Where the live database is, if this one is retired."""
    return get_fact(tx, "successor")


def retire(tx: Transaction, tables: Iterable[str], successor: str) -> None:
    set_fact(tx, "successor", successor)
    if tx.is_postgresql:
        tx.run(
            f"CREATE OR REPLACE FUNCTION {_NAME}() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE '{RETIRED}'; END $$"
        )
    for table in tables:
        for change in ("INSERT", "UPDATE", "DELETE"):
            action = (
                f"EXECUTE FUNCTION {_NAME}()"
                if tx.is_postgresql
                else f"BEGIN SELECT RAISE(ABORT, '{RETIRED}'); END"
            )
            tx.run(f"CREATE TRIGGER {_NAME}_{change}_{table} BEFORE {change} ON {table} {action}")


def bring_into_use(tx: Transaction) -> None:
    """Undoes `retire`, and leaves a live database as it is."""
    if tx.is_postgresql:
        tx.run(f"DROP FUNCTION IF EXISTS {_NAME} CASCADE")
    else:
        for (name,) in tx.tuples("SELECT name FROM sqlite_master WHERE name LIKE :ours", ours=f"{_NAME}%"):
            tx.run(f"DROP TRIGGER {name}")
    drop_fact(tx, "successor")
