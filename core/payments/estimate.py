"""What a number of participants would cost, before any recruiter is asked."""

from typing import NamedTuple

from attention_mnist.core.payments.earnings import place_cents
from attention_mnist.core.recruiting.batches import Terms
from attention_mnist.core.recruiting.fees import Fees


class Cost(NamedTuple):
    currency: str
    least_cents: int  # base pay alone
    most_cents: int  # with the largest bonus of the dearest condition, which is what a budget must hold


def cost_of(terms: Terms, participants: int, *, fee_percent: float = 0) -> Cost:
    """For so many finished sessions. Those who stop early are paid from the budget's reserve."""
    fees = Fees(fee_percent)
    return Cost(
        terms.currency,
        participants * fees.cost(terms.base_pay_cents),
        participants * place_cents(terms, fees),
    )
