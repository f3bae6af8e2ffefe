"""What a launch would offer and cost."""

from dataclasses import dataclass, field
from typing import Any

from attention_mnist.core.fieldwork.forecast import Forecast
from attention_mnist.core.fieldwork.launch_sync import CaughtUp
from attention_mnist.core.fieldwork.roster_file import Roster
from attention_mnist.core.payments.budget import Money
from attention_mnist.core.payments.earnings import largest_bonus_cents, place_cents
from attention_mnist.core.recruiting.batches import Batch, Terms
from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.recruiting.marketplace import Quote
from attention_mnist.core.store.batches import Kind


@dataclass(frozen=True)
class Plan:
    recruiter: str
    kind: Kind
    places: int  # the batch's total
    terms: Terms
    fees: Fees
    details: dict[str, Any]  # for a new batch to keep
    funds: Money
    quote: Quote | None  # None for links
    estimated_minutes: float
    pilot_minutes: float | None
    forecast: Forecast
    edit_notices: tuple[str, ...]
    batch: Batch | None = None  # the batch that this continues
    resumes: bool = False  # offers again what was paused or has expired
    min_hourly_cents: int = 0  # the recruiter's own
    news: CaughtUp = field(default_factory=CaughtUp)
    obstacles: tuple[str, ...] = ()
    roster: Roster | None = None
    roster_notices: tuple[str, ...] = ()

    @property
    def unpublished_places(self) -> int:
        return self.places - (int(self.batch.details.get("published", 0)) if self.batch else 0)

    @property
    def place_cents(self) -> int:
        return place_cents(self.terms, self.fees)

    @property
    def largest_bonus_cents(self) -> int:
        return largest_bonus_cents(self.terms)

    @property
    def fee_cents(self) -> int:
        return self.place_cents - self.terms.base_pay_cents - self.largest_bonus_cents

    @property
    def worst_case_cents(self) -> int:
        return self.unpublished_places * self.place_cents

    def hourly_cents(self, minutes: float) -> float:
        return self.terms.base_pay_cents * 60 / minutes
