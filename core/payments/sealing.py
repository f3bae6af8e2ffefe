"""Ends a paid batch for good, by erasing all that matches its sessions with a marketplace's people."""

import json

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.store.batches import update_batch
from attention_mnist.core.store.claims import find_claims
from attention_mnist.core.store.erasing import erase_matches
from attention_mnist.core.store.ledger import UNSETTLED, find_payments
from attention_mnist.core.store.transaction import Transaction


def open_claims(tx: Transaction, batch: Batch) -> int:
    """How many people a marketplace could still have to be asked about, with or without a session."""
    awaited = {
        claim.id for claim in find_claims(tx, batch_id=batch.id) if claim.status in ("working", "submitted")
    }
    return len(
        awaited | {each.claim_id for each in find_payments(tx, batch_id=batch.id) if each.state in UNSETTLED}
    )


def seal(tx: Transaction, batch: Batch) -> None:
    """The batch keeps its link's code, by which it is never taken for one that the database has lost."""
    erase_matches(tx, batch.id)
    details = {
        name: value for name, value in batch.details.items() if not name.startswith(("used_", "ticket_"))
    }
    update_batch(tx, batch.id, status="closed", details=json.dumps(details | {"sealed": True}))
