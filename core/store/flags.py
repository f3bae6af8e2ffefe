"""What is worked out from sessions and kept: their quality flags."""

from attention_mnist.core.store.tables import click_paths, flag_checks, flags, tallies
from attention_mnist.core.store.transaction import Transaction


def erase_derived(tx: Transaction, session_id: int) -> None:
    """Erases all that was worked out from this session. Call it before its trials are deleted."""
    for table in (flags, flag_checks, click_paths):
        tx.run(table.delete().where(table.c.session_id == session_id))
    tx.run(tallies.delete())
