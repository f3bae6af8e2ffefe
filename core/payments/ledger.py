"""Brings a claim's rows in the ledger into line with the payment policy."""

from collections.abc import Iterator, Mapping
from typing import Any

from attention_mnist.core.payments.policy import dues, earned, holds_place, problem
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.store.claims import Claim, get_claim, update_claim
from attention_mnist.core.store.ledger import (
    IN_DOUBT,
    SENT,
    Payment,
    Purpose,
    State,
    claim_payments,
    save_payment,
)
from attention_mnist.core.store.transaction import Transaction


def enter(
    tx: Transaction, batch: Batch, claim_id: int, purpose: Purpose, cents: int, state: State, now_s: float
) -> None:
    values = {"amount_cents": cents, "fee_cents": fees_of(batch).on(cents), "state": state, "note": ""}
    save_payment(tx, claim_id, batch.id, purpose, values | {"paid_at_s": now_s if state == "paid" else None})


def needs_booking(batch: Batch, claim: Claim, payments: Mapping[Purpose, Payment]) -> bool:
    stale = any(getattr(claim, name) != value for name, value in _standing(batch, claim).items())
    return stale or any(_corrections(batch, claim, payments))


def book(tx: Transaction, batch: Batch, claim_id: int, now_s: float) -> None:
    """Brings a claim's rows into line with what is due."""
    tx.lock("budget")
    claim = get_claim(tx, claim_id)
    for purpose, cents, state in _corrections(batch, claim, claim_payments(tx, claim_id)):
        enter(tx, batch, claim_id, purpose, cents, state, now_s)
    update_claim(tx, claim_id, **_standing(batch, claim))


def _standing(batch: Batch, claim: Claim) -> dict[str, Any]:
    return {
        "booked": int(claim.outcome is not None),
        "holds_place": int(holds_place(batch, claim)),
        "problem": problem(batch, claim),
        "earned_cents": sum(earned(batch, claim)),
    }


def _corrections(
    batch: Batch, claim: Claim, payments: Mapping[Purpose, Payment]
) -> Iterator[tuple[Purpose, int, State]]:
    due = dues(batch, claim)
    if "partial" in payments and payments["partial"].state in SENT:
        due.pop("bonus", None)  # it went with the partial pay
    if "unexplained" in payments and claim.outcome != "finished":
        # They were paid on the recruiter's site, or by a later database in which their session went on.
        for purpose in due.keys() - {"base"}:
            due[purpose] = max(due[purpose] - payments["unexplained"].amount_cents, 0)
    for purpose in ("base", "bonus", "partial"):
        payment, cents = payments.get(purpose), due.get(purpose)
        # An approval is safe to repeat, so the recruiter's status alone settles one that is in doubt.
        is_approval = purpose == "base" and batch.on_marketplace
        if payment and (payment.state == "paid" or (payment.state in IN_DOUBT and not is_approval)):
            continue
        if cents is None:
            if payment and payment.state not in ("waived", "nothing_owed"):
                yield purpose, payment.amount_cents, "waived"
            continue
        state: State = "paid" if is_approval and claim.status == "approved" else "owed"
        state = state if cents else "nothing_owed"
        if not payment or (payment.amount_cents, payment.state) != (cents, state):
            yield purpose, cents, state
