"""What needs a person, as of the last sync."""

from dataclasses import dataclass

from attention_mnist.core.payments.policy import Problem, claim_name
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.transaction import Transaction

ADVICE: dict[Problem, str] = {
    "never_submitted": "Finished, but has not submitted. If no submission comes, `compensate`, or `reject`.",
    "no_data": "Submitted, but this database has no work of theirs; after a restore it may have been lost. "
    "`approve`, `request-return` or `reject`.",
    "timed_out": "Timed out or returned with complete work. `compensate` pays it as a bonus.",
    "stopped_early": "Left early and cannot submit. `compensate` pays for the work done.",
    "submitted_unfinished": "Submitted unfinished work. `approve`, `request-return` or `reject`.",
    "awaiting_return": "Has yet to return unfinished work. Wait, or `approve` to pay in full.",
    "vanished": "Vanished after some trials, for which their batch promised nothing. `compensate` pays them; "
    "`reject` clears this.",
    "submitted_late": "Submitted after your decision. `approve` or `reject`, or it is approved in time.",
    "unconfirmed": "A payment may have been made. Look in the recruiter's records or yours, then `settle`.",
    "refused": "A payment was refused. `pay` tries again.",
}


@dataclass(frozen=True)
class Attention:
    claim: str
    batch_id: int
    problem: Problem
    advice: str
    amount_cents: int


def needing_attention(tx: Transaction, kind: Kind) -> list[Attention]:
    rows = tx.tuples(
        "SELECT c.id, batch_id, problem, earned_cents, '' FROM claims c JOIN batches b ON b.id = batch_id"
        " WHERE kind = :kind AND problem IS NOT NULL UNION ALL"
        " SELECT claim_id, batch_id, CASE state WHEN 'owed' THEN 'refused' ELSE state END, amount_cents, note"
        " FROM ledger JOIN batches b ON b.id = batch_id WHERE kind = :kind AND (state = 'unconfirmed'"
        " OR (state = 'owed' AND note <> '' AND claim_id IN (SELECT id FROM claims WHERE problem IS NULL)))"
        " ORDER BY 1, 3",
        kind=kind,
    )
    over = {batch.id for batch in list_batches(tx, kind) if batch.is_over}
    return [
        Attention(claim_name(claim_id), batch_id, problem, f"{ADVICE[problem]} {note}".strip(), cents)
        for claim_id, batch_id, problem, cents, note in rows
        if batch_id not in over
    ]
