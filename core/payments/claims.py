"""Matches our sessions with the recruiter's submissions, each pair as one claim."""

import hashlib
from collections.abc import Collection

from attention_mnist.core.payments.earnings import owed
from attention_mnist.core.payments.policy import LAPSED
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.marketplace import Submission
from attention_mnist.core.store.batches import PAID_KINDS
from attention_mnist.core.store.claims import (
    find_claim,
    find_claims,
    insert_claim,
    save_statuses,
    update_claim,
)
from attention_mnist.core.store.ledger import UNSETTLED, find_payments
from attention_mnist.core.store.people import find_people
from attention_mnist.core.store.transaction import Transaction


def digest(batch: Batch, worker_id: str, assignment_id: str) -> str:
    """Both ids count, because an abandoned assignment goes to the next worker."""
    return hashlib.sha256(f"{batch.link_code}\n{worker_id}\n{assignment_id}".encode()).hexdigest()[:32]


def claim_sessions(tx: Transaction, batch: Batch) -> None:
    """Gives each new session a claim: its submission's, if that was seen first."""
    tx.lock("claims")
    for person in find_people(tx, batch_id=batch.id, claim_id=None):
        known = person.worker_id and batch.on_marketplace
        key = digest(batch, person.worker_id or "", person.assignment_id or "") if known else None
        earlier = find_claim(tx, digest=key) if key else None
        if earlier and earlier.session_id is None:
            update_claim(tx, earlier.id, session_id=person.session_id)
        else:  # a submission stays with its first session, even one whose identity has been forgotten
            insert_claim(tx, batch.id, session_id=person.session_id, digest=None if earlier else key)


def claim_submissions(tx: Transaction, batch: Batch, submissions: Collection[Submission]) -> None:
    """Takes over the recruiter's statuses. An approval is final, however far a listing trails behind it."""
    tx.lock("budget")
    known = {claim.digest: claim for claim in find_claims(tx, batch_id=batch.id)} if submissions else {}
    changes = []
    for each in submissions:
        key = digest(batch, each.worker_id, each.assignment_id)
        claim = known.get(key)
        status, asked, lapsed = (
            (claim.status, claim.return_requested, claim.lapsed) if claim else (None, 0, 0)
        )
        if status != "approved" and (status != each.status or each.return_requested > asked):
            changes.append(
                {
                    "batch_id": batch.id,
                    "digest": key,
                    "status": each.status,
                    "return_requested": int(asked or each.return_requested),
                    "lapsed": int(lapsed or each.status in LAPSED),
                }
            )
    save_statuses(tx, changes)


def still_owed(tx: Transaction, session_id: int) -> bool:
    """Whether this session's participant may yet have to be paid, and so must stay findable."""
    [person] = find_people(tx, session_id=session_id)
    batch = get_batch(tx, person.batch_id)
    if batch.kind not in PAID_KINDS or batch.is_over:
        return False
    if (claim := find_claim(tx, session_id=session_id)) and claim.booked:
        unsettled = any(each.state in UNSETTLED for each in find_payments(tx, claim_id=claim.id))
        return unsettled or claim.problem not in (None, "vanished")
    return any(
        owed(
            batch.terms,
            person.outcome or "finished",
            trials_done=person.trials_done,
            trials_finished=person.trials_finished,
            score=person.score,
        )
    )
