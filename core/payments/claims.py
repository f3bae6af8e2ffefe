"""Claims join our sessions with the recruiter's submissions. They hold no recruiter's ids."""

import hashlib
from collections.abc import Iterable

from attention_mnist.core.payments.earnings import owed
from attention_mnist.core.payments.policy import LAPSED, Claim
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.marketplace import Submission
from attention_mnist.core.store.batches import PAID_KINDS
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.transaction import Transaction

_CLAIMS = """
    SELECT c.id, c.batch_id, session_id, digest, status, return_requested, lapsed, decision, kept_out,
           booked, holds_place, problem, earned_cents, outcome, trials_done, trials_finished, score,
           provisional, started_at_s, excluded_reason, forgotten_at_s
    FROM claims c LEFT JOIN sessions s ON s.id = session_id"""


def digest(batch: Batch, worker_id: str, assignment_id: str) -> str:
    """Both ids count, because an abandoned assignment goes to the next worker."""
    return hashlib.sha256(f"{batch.link_code}\n{worker_id}\n{assignment_id}".encode()).hexdigest()[:32]


def list_claims(tx: Transaction, batch_id: int) -> list[Claim]:
    return [Claim(*row) for row in tx.tuples(f"{_CLAIMS} WHERE c.batch_id = :id ORDER BY c.id", id=batch_id)]


def get_claim(tx: Transaction, claim_id: int) -> Claim:
    return Claim(*tx.tuples(f"{_CLAIMS} WHERE c.id = :id", id=claim_id)[0])


def claim_of_session(tx: Transaction, session_id: int) -> Claim | None:
    rows = tx.tuples(f"{_CLAIMS} WHERE session_id = :id", id=session_id)
    return Claim(*rows[0]) if rows else None


def claim_sessions(tx: Transaction, batch: Batch) -> None:
    """Gives each new session a claim: its submission's, if that was seen first."""
    tx.lock("claims")
    new = tx.tuples(
        "SELECT s.id, worker_id, assignment_id FROM sessions s"
        " LEFT JOIN identities i ON i.session_id = s.id LEFT JOIN claims c ON c.session_id = s.id"
        " WHERE s.batch_id = :id AND c.id IS NULL ORDER BY s.id",
        id=batch.id,
    )
    for session_id, worker, assignment in new:
        key = digest(batch, worker, assignment) if worker and batch.on_marketplace else None
        earlier = tx.one("SELECT id, session_id FROM claims WHERE digest = :key", key=key) if key else None
        if earlier and earlier["session_id"] is None:
            tx.update("claims", earlier["id"], session_id=session_id)
        else:  # a submission stays with its first session, even one whose identity has been forgotten
            key = None if earlier else key
            tx.insert("claims", batch_id=batch.id, session_id=session_id, digest=key, status="missing")


def claim_submissions(tx: Transaction, batch: Batch, submissions: Iterable[Submission]) -> None:
    """Takes over the recruiter's statuses. An approval is final, however far a listing trails behind it."""
    tx.lock("budget")
    known = {
        row[0]: row[1:]
        for row in tx.tuples(
            "SELECT digest, status, return_requested FROM claims WHERE batch_id = :id", id=batch.id
        )
    }
    changes = []
    for each in submissions:
        key = digest(batch, each.worker_id, each.assignment_id)
        status, asked = known.get(key, (None, 0))
        if status != "approved" and (status != each.status or each.return_requested > asked):
            asked = int(asked or each.return_requested)
            changes.append(
                {"digest": key, "status": each.status, "asked": asked, "lapsed": int(each.status in LAPSED)}
            )
    tx.run_many(
        "INSERT INTO claims (batch_id, digest, status, return_requested, lapsed)"
        " VALUES (:batch, :digest, :status, :asked, :lapsed) ON CONFLICT (digest) DO UPDATE"
        " SET status = excluded.status, return_requested = excluded.return_requested,"
        " lapsed = claims.lapsed | excluded.lapsed",
        [{"batch": batch.id, **change} for change in changes],
    )


def still_owed(tx: Transaction, session_id: int) -> bool:
    """Whether this session's participant may yet have to be paid, and so must stay findable."""
    session = tx.all("SELECT * FROM sessions WHERE id = :id", id=session_id)[0]
    batch = get_batch(tx, session["batch_id"])
    if batch.kind not in PAID_KINDS or batch.is_over:
        return False
    claim = tx.one("SELECT * FROM claims WHERE session_id = :id", id=session_id)
    if claim and claim["booked"]:
        unsettled = tx.value(
            "SELECT 1 FROM ledger WHERE claim_id = :id AND state IN ('owed', 'sending', 'unconfirmed')",
            id=claim["id"],
        )
        return bool(unsettled) or claim["problem"] not in (None, "vanished")
    outcome: Outcome = session["outcome"] or "finished"
    return any(
        owed(
            batch.terms,
            outcome,
            trials_done=session["trials_done"],
            trials_finished=session["trials_finished"],
            score=session["score"],
        )
    )
