"""What a recruiter charges on top, and the most that one place can cost."""

import math
from dataclasses import dataclass

from attention_mnist.core.recruiting.batches import Batch, Terms
from attention_mnist.core.recruiting.owed import largest_bonus_cents


@dataclass(frozen=True)
class Fees:
    percent: float = 0
    least_cents: int = 0
    spare_cents: int = 0  # added where the recruiter's rounding is not known

    def on(self, amount_cents: int) -> int:
        if not amount_cents:
            return 0
        rounded = math.floor(round(amount_cents * self.percent / 100, 7) + 0.5)
        return max(rounded, self.least_cents) + self.spare_cents

    def cost(self, *payments_cents: int) -> int:
        return sum(amount + self.on(amount) for amount in payments_cents)


def fees_of(batch: Batch) -> Fees:
    return Fees(**batch.details.get("fees", {}))


def place_cents(terms: Terms, fees: Fees) -> int:
    """Base pay, the largest bonus and their fees, whether they go as two payments or as one."""
    base, bonus = terms.base_pay_cents, largest_bonus_cents(terms)
    return max(fees.cost(base, bonus), fees.cost(base + bonus))
