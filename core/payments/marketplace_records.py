"""Sets a marketplace's records of payments against the ledger, so that both show the same money."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from attention_mnist.core.payments.ledger import book, enter
from attention_mnist.core.payments.policy import AS_BONUS
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.recruiting.marketplace import Totals
from attention_mnist.core.store.claims import Claim
from attention_mnist.core.store.ledger import (
    IN_DOUBT,
    Payment,
    claim_payments,
    delete_payments,
    find_payments,
    move,
)
from attention_mnist.core.store.transaction import Transaction

FOUND = "Found in the recruiter's records."
UNEXPLAINED = "In the recruiter's records, but not sent from this ledger."


def explain(payments: Iterable[Payment], amounts: Sequence[int]) -> tuple[list[Payment], list[int]]:
    """The unsettled payments that the records show, and the amounts that no payment explains.

    The records give amounts only, so the payments that are surest to have gone take theirs first.
    """
    left, found = Counter(amounts), []
    bonuses = [each for each in payments if each.purpose in AS_BONUS]
    for states in (("paid",), IN_DOUBT, ("owed",)):
        for payment in bonuses:
            if payment.state in states and left[payment.amount_cents]:
                left[payment.amount_cents] -= 1
                found.append(payment)
    return [each for each in found if each.state != "paid"], list(left.elements())


def is_news(payments: Iterable[Payment], amounts: Sequence[int]) -> bool:
    found, others = explain(payments := list(payments), amounts)
    return bool(found) or sum(others) != sum(p.amount_cents for p in payments if p.purpose == "unexplained")


def take_over(tx: Transaction, batch: Batch, claim_id: int, amounts: Sequence[int], now_s: float) -> None:
    """Enters every bonus that the records show for one claim."""
    tx.lock("budget")
    payments = claim_payments(tx, claim_id)
    if not is_news(payments.values(), amounts):
        return
    found, others = explain(payments.values(), amounts)
    for payment in found:
        move(tx, payment, "paid", paid_at_s=now_s, note=FOUND if payment.state == "owed" else "")
    if others:
        enter(tx, batch, claim_id, "unexplained", sum(others), "paid", now_s)
        fee_cents = sum(map(fees_of(batch).on, others))
        move(tx, claim_payments(tx, claim_id)["unexplained"], "paid", fee_cents=fee_cents, note=UNEXPLAINED)
    else:
        delete_payments(tx, claim_id=claim_id, purpose="unexplained")
    book(tx, batch, claim_id, now_s)


def paid_as(payments: Iterable[Payment], *, bonus: bool) -> list[Payment]:
    """What has been paid as bonuses, or else as rewards."""
    purposes = (*AS_BONUS, "unexplained") if bonus else ("base", "screen_out")
    return [each for each in payments if each.state == "paid" and each.purpose in purposes]


def enter_screen_outs(
    tx: Transaction, batch: Batch, claims: Sequence[Claim], totals: Totals, now_s: float
) -> None:
    """Only the total tells what they were paid, and only once no other reward can be part of it."""
    screened = [claim for claim in claims if claim.status == "screened_out"]
    if not screened or any(claim.status in ("working", "submitted") for claim in claims):
        return
    rewards = paid_as(find_payments(tx, batch_id=batch.id), bonus=False)
    if (missing := totals.reward_cents - sum(each.amount_cents for each in rewards)) > 0:
        cents = missing + sum(each.amount_cents for each in rewards if each.purpose == "screen_out")
        for claim, share in zip(screened, _shares(cents, [1] * len(screened)), strict=True):
            enter(tx, batch, claim.id, "screen_out", share, "paid", now_s)


def correct_fees(tx: Transaction, batch: Batch, totals: Totals | None) -> None:
    """Until it is paid, a fee may hold a spare cent. Afterwards it is its share of what was charged."""
    payments, fees = find_payments(tx, batch_id=batch.id), replace(fees_of(batch), spare_cents=0)
    for bonus in (False, True):
        paid = paid_as(payments, bonus=bonus)
        amounts = [each.amount_cents for each in paid]
        if totals is None:
            charged = [p.fee_cents if p.purpose == "unexplained" else fees.on(p.amount_cents) for p in paid]
        elif sum(amounts) == (totals.bonus_cents if bonus else totals.reward_cents) > 0:
            charged = _shares(totals.bonus_fee_cents if bonus else totals.reward_fee_cents, amounts)
        else:
            continue  # one side trails the other
        if sum(charged) != sum(each.fee_cents for each in paid):
            for payment, fee_cents in zip(paid, charged, strict=True):
                if fee_cents != payment.fee_cents:
                    move(tx, payment, "paid", fee_cents=fee_cents)


def _shares(cents: int, weights: Sequence[int]) -> list[int]:
    whole = sum(weights)
    marks = (cents * part // whole for part in accumulate(weights, initial=0))
    return [after - before for before, after in pairwise(marks)]
