"""Ends a paid batch for good, by erasing all that matches its sessions with a marketplace's people."""

import json

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.store.transaction import Transaction


def open_claims(tx: Transaction, batch: Batch) -> int:
    """How many people a marketplace could still have to be asked about, with or without a session."""
    return int(
        tx.value(
            "SELECT count(*) FROM claims c WHERE batch_id = :id AND (status IN ('working', 'submitted')"
            " OR EXISTS (SELECT 1 FROM ledger l WHERE l.claim_id = c.id"
            " AND state IN ('owed', 'sending', 'unconfirmed')))",
            id=batch.id,
        )
    )


def seal(tx: Transaction, batch: Batch) -> None:
    """The batch keeps its link's code, by which it is never taken for one that the database has lost."""
    tx.run("UPDATE claims SET digest = NULL WHERE batch_id = :id", id=batch.id)
    tx.run("DELETE FROM postings WHERE batch_id = :id", id=batch.id)  # some are named after a claim's hash
    tx.run("UPDATE sessions SET completion_code = 'erased-' || id WHERE batch_id = :id", id=batch.id)
    details = {
        name: value for name, value in batch.details.items() if not name.startswith(("used_", "ticket_"))
    }
    tx.update("batches", batch.id, status="closed", details=json.dumps(details | {"sealed": True}))
