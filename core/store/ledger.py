"""The ledger: one row per claim and purpose, which changes state only from the state it was read in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from attention_mnist.core.store.tables import ledger
from attention_mnist.core.store.tallies import tally
from attention_mnist.core.store.transaction import Transaction, columns_for, locking

Purpose = Literal["base", "bonus", "partial", "compensation", "screen_out", "unexplained"]
State = Literal["nothing_owed", "owed", "sending", "paid", "unconfirmed", "waived"]

IN_DOUBT: tuple[State, ...] = ("sending", "unconfirmed")
UNSETTLED: tuple[State, ...] = ("owed", *IN_DOUBT)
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


_PAYMENTS = sa.select(*columns_for(Payment, ledger)).order_by(ledger.c.id)
_LOCKED = locking(_PAYMENTS)
_TROUBLED = _PAYMENTS.where(
    (ledger.c.state == "unconfirmed") | ((ledger.c.state == "owed") & (ledger.c.note != ""))
)


def find_payments(tx: Transaction, **equal: Any) -> list[Payment]:
    return tx.find(Payment, _PAYMENTS, **equal)


def claim_payments(tx: Transaction, claim_id: int) -> dict[Purpose, Payment]:
    """Locked until commit."""
    return {payment.purpose: payment for payment in tx.find(Payment, _LOCKED, claim_id=claim_id)}


def troubled_payments(tx: Transaction, batch_id: int) -> list[Payment]:
    """Those that are unconfirmed, or were refused."""
    return tx.find(Payment, _TROUBLED, batch_id=batch_id)


def costs(tx: Transaction, batch_id: int) -> dict[tuple[str, ...], int]:
    """By state and purpose, in cents, with fees."""
    return {tuple(detail.split()): cents for detail, cents in tally(tx, batch_id, "cents").items()}


def highest_list(tx: Transaction) -> int:
    return int(tx.value(sa.select(sa.func.max(ledger.c.list_number))) or 0)


def save_payment(
    tx: Transaction, claim_id: int, batch_id: int, purpose: Purpose, values: Mapping[str, Any]
) -> None:
    """Makes the claim's row for this purpose, or changes these values in it."""
    row = {"claim_id": claim_id, "batch_id": batch_id, "purpose": purpose, **values}
    tx.upsert(ledger, [row], key="claim_id, purpose", update=list(values))


def move(tx: Transaction, payment: Payment, state: State, **values: Any) -> bool:
    """False if someone else has moved the payment since it was read."""
    as_read = {"id": payment.id, "state": payment.state, "amount_cents": payment.amount_cents}
    return bool(tx.update_where(ledger, as_read, state=state, **values))


def delete_payments(tx: Transaction, **equal: Any) -> None:
    tx.delete(ledger, **equal)
