"""What needs a person, as of the last sync."""

from dataclasses import dataclass

from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.claims import Problem, claim_name, claims_with_problems
from attention_mnist.core.store.ledger import troubled_payments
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
    found = []
    for batch in (each for each in list_batches(tx, kind) if not each.is_over):
        claims = {claim.id: claim for claim in claims_with_problems(tx, batch.id)}
        found += [
            (each.id, each.problem, batch.id, each.earned_cents, "")
            for each in claims.values()
            if each.problem
        ]
        for each in troubled_payments(tx, batch.id):
            if each.state == "unconfirmed" or each.claim_id not in claims:
                problem: Problem = "unconfirmed" if each.state == "unconfirmed" else "refused"
                found.append((each.claim_id, problem, batch.id, each.amount_cents, each.note))
    return [
        Attention(claim_name(claim_id), batch_id, problem, f"{ADVICE[problem]} {note}".strip(), cents)
        for claim_id, problem, batch_id, cents, note in sorted(found, key=lambda each: each[:2])
    ]
