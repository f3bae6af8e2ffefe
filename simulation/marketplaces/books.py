"""A marketplace's own record of the money that has left the researcher's account."""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal


@dataclass(frozen=True)
class Payment:
    worker_id: str
    place_id: str  # an assignment or a submission
    purpose: Literal["reward", "bonus"]
    cents: int
    fee_cents: int


@dataclass
class Books:
    deposit_cents: int
    payments: list[Payment] = field(default_factory=list)

    @property
    def paid_cents(self) -> int:
        """What workers have received."""
        return sum(payment.cents for payment in self.payments)

    @property
    def fees_cents(self) -> int:
        return sum(payment.fee_cents for payment in self.payments)

    @property
    def spent_cents(self) -> int:
        return self.paid_cents + self.fees_cents

    @property
    def balance_cents(self) -> int:
        return self.deposit_cents - self.spent_cents

    @property
    def paid_twice(self) -> int:
        """How many workers have had the same payment more than once."""
        return len({payment.worker_id for payment, times in Counter(self.payments).items() if times > 1})

    def cents_by_worker(self) -> Counter[str]:
        received: Counter[str] = Counter()
        for payment in self.payments:
            received[payment.worker_id] += payment.cents
        return received


def share(cents: int, rate: Fraction) -> int:
    """Rounds half up."""
    return int(cents * rate + Fraction(1, 2))
