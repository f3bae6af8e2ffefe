"""The ledger: one row per claim and purpose, which changes state only from the state it was read in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from attention_mnist.core.payments.claims import get_claim
from attention_mnist.core.payments.policy import Claim, Purpose, dues, earned, holds_place, problem
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.store.transaction import Transaction

State = Literal["nothing_owed", "owed", "sending", "paid", "unconfirmed", "waived"]

IN_DOUBT: tuple[State, ...] = ("sending", "unconfirmed")
SENT: tuple[State, ...] = (*IN_DOUBT, "paid")


@dataclass(frozen=True)
class Payment:
    id: int
    claim_id: int
    batch_id: int
    purpose: Purpose
    amount_cents: int
    fee_cents: int
    state: State
    note: str
    refusals: int
    sent_at_s: float | None
    confirm_by_s: float | None
    paid_at_s: float | None
    list_number: int | None

    @property
    def cost_cents(self) -> int:
        return self.amount_cents + self.fee_cents


_PAYMENTS = f"SELECT {', '.join(column.name for column in fields(Payment))} FROM ledger"


def batch_payments(tx: Transaction, batch_id: int) -> list[Payment]:
    return [Payment(*row) for row in tx.tuples(f"{_PAYMENTS} WHERE batch_id = :id ORDER BY id", id=batch_id)]


def claim_payments(tx: Transaction, claim_id: int) -> dict[Purpose, Payment]:
    rows = tx.tuples(f"{_PAYMENTS} WHERE claim_id = :id ORDER BY id{tx.for_update}", id=claim_id)
    return {payment.purpose: payment for payment in (Payment(*row) for row in rows)}


def move(tx: Transaction, payment: Payment, state: State, **values: Any) -> bool:
    """False if someone else has moved the payment since it was read."""
    values["state"] = state
    assignments = ", ".join(f"{name} = :{name}" for name in values)
    return bool(
        tx.run(
            f"UPDATE ledger SET {assignments} WHERE id = :id AND state = :was AND amount_cents = :was_cents",
            id=payment.id,
            was=payment.state,
            was_cents=payment.amount_cents,
            **values,
        )
    )


def enter(
    tx: Transaction, batch: Batch, claim_id: int, purpose: Purpose, cents: int, state: State, now_s: float
) -> None:
    tx.run(
        "INSERT INTO ledger (claim_id, batch_id, purpose, amount_cents, fee_cents, state, note, paid_at_s)"
        " VALUES (:claim, :batch, :purpose, :cents, :fee, :state, '', :paid_at_s)"
        " ON CONFLICT (claim_id, purpose) DO UPDATE SET amount_cents = excluded.amount_cents, note = '',"
        " fee_cents = excluded.fee_cents, state = excluded.state, paid_at_s = excluded.paid_at_s",
        claim=claim_id,
        batch=batch.id,
        purpose=purpose,
        cents=cents,
        fee=fees_of(batch).on(cents),
        state=state,
        paid_at_s=now_s if state == "paid" else None,
    )


def needs_booking(batch: Batch, claim: Claim, payments: Mapping[Purpose, Payment]) -> bool:
    stale = any(getattr(claim, name) != value for name, value in _standing(batch, claim).items())
    return stale or any(_corrections(batch, claim, payments))


def book(tx: Transaction, batch: Batch, claim_id: int, now_s: float) -> None:
    """Brings a claim's rows into line with what is due."""
    tx.lock("budget")
    claim = get_claim(tx, claim_id)
    for purpose, cents, state in _corrections(batch, claim, claim_payments(tx, claim_id)):
        enter(tx, batch, claim_id, purpose, cents, state, now_s)
    tx.update("claims", claim_id, **_standing(batch, claim))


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
    if "unexplained" in payments and claim.outcome in ("vanished", "ended_by_us"):
        # A restored database cuts short a session that went on, and that a later one has paid for.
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
