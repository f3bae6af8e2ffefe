"""What a recruiter charges on top."""

import math
from dataclasses import dataclass

from attention_mnist.core.recruiting.batches import Batch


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
