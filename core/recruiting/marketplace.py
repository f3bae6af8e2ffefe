"""What recruiting needs from a marketplace: places, submissions and payments."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.settings.addresses import is_loopback, origin
from attention_mnist.core.settings.recruiting import MarketplaceSettings
from attention_mnist.core.store.batches import Posting
from attention_mnist.core.store.claims import Status

Result = TypeVar("Result")

ATTEMPTS = 6
RECORDS_LAG_S = 3600  # how long a payment may take to show in a marketplace's records


class MarketplaceError(UserError):
    """Its text holds no credential and no worker's id."""


class Declined(MarketplaceError):
    """The request had no effect."""


class Blocked(Declined):
    """Declined for a reason that further requests would meet too: credentials, funds or the network."""


class Throttled(Blocked):
    """Declined for now."""


class InDoubt(MarketplaceError):
    """The request may have taken effect."""


@dataclass(frozen=True)
class Endpoint:
    api_url: str
    site_url: str  # where workers are

    @property
    def is_stand_in(self) -> bool:
        return is_loopback(self.api_url)


@dataclass(frozen=True)
class Account:
    """How to reach a marketplace. A batch keeps this, so that later edits cannot point it elsewhere."""

    api_url: str
    site_url: str
    stand_in: bool  # gets made-up credentials, never the researcher's

    @staticmethod
    def of(batch: Batch) -> "Account":
        return Account(batch.details["api_url"], batch.details["site_url"], batch.details["stand_in"])

    @property
    def first_wait_s(self) -> float:
        return 0.002 if is_loopback(self.api_url) else 0.5

    @property
    def listing_lag_s(self) -> float:
        """How long something newly published may take to be listed."""
        return 0.1 if is_loopback(self.api_url) else 120


@dataclass(frozen=True)
class Quote:
    currency: str
    balance_cents: int
    fees: Fees
    min_hourly_cents: int = 0
    details: dict[str, Any] = field(default_factory=dict)  # for the batch to keep
    obstacles: Sequence[str] = ()  # settings that the marketplace's rules forbid


@dataclass(frozen=True)
class Submission:
    worker_id: str = field(repr=False)
    assignment_id: str = field(repr=False)
    status: Status
    return_requested: bool = False


@dataclass(frozen=True)
class Offer:
    """What a marketplace says about a batch."""

    places: int
    taken: int  # at most, by people who are working or have submitted, whether listed yet or not
    working: int
    withheld: int  # free, but paused, expired or stopped
    on_offer: bool  # someone new could take a place, now or when one is returned
    submissions: Sequence[Submission]
    paused: bool = False  # by a person, or by running out of time
    stalled: bool = False  # paused by the marketplace itself, when a place came free after it had filled
    ended: bool = False  # stopped for good on the marketplace's site, or by another copy of the database
    has_deleted: bool = False  # so that some submissions can no longer be read


@dataclass(frozen=True)
class Totals:
    """What a marketplace has charged for a batch."""

    reward_cents: int
    reward_fee_cents: int
    bonus_cents: int
    bonus_fee_cents: int


@dataclass(frozen=True)
class Published:
    """One of this study's batches, as a marketplace holds it."""

    link_code: str
    currency: str
    base_pay_cents: int
    places: int
    is_open: bool
    details: dict[str, Any]  # for the batch to keep
    postings: Sequence[Posting] = ()


@dataclass(frozen=True)
class Bonus:
    """Any payment other than an approval."""

    key: str  # the claim's
    reference: str
    token: str  # changes only after a definite refusal
    submission: Submission
    amount_cents: int
    reason: str


class Marketplace(Protocol):
    """One batch on one marketplace. Every call may be repeated, except the one that `prepare` returns."""

    bonuses_per_request: int
    takes_returns: bool  # a participant can be asked to give a submission back

    def draft(self) -> None:
        """Sets up what publishing needs, and offers nothing."""

    def publish(self, places: int) -> None:
        """Brings the places ever offered up to this total."""

    def offer(self) -> Offer: ...

    def withdraw(self) -> int:
        """Takes free places off offer, and lets people finish. Returns how many it knows were free."""

    def finish(self) -> None:
        """Ends for good an offer that is withdrawn and that nobody is working on."""

    def resume(self) -> None:
        """Offers again the places that were withdrawn or have expired."""

    def limit(self, at_once: int | None) -> None:
        """Lets only so many people hold places at a time; 0 pauses. See `Batch.can_be_limited`."""

    def keep_out(self, submission: Submission) -> None:
        """Hides the study's other places from someone who has taken part."""

    def approve(self, submission: Submission) -> None: ...

    def reject(self, submission: Submission, reason: str) -> None: ...

    def request_return(self, submission: Submission, reason: str) -> None: ...

    def notify(self, submission: Submission, message: str) -> None: ...

    def amounts_paid(self, key: str, submission: Submission) -> list[int]:
        """In cents, every bonus that the marketplace's records show for the claim with this key."""

    def all_amounts_paid(self, submissions: Mapping[str, Submission]) -> dict[str, list[int]]:
        """The same for the whole batch. Both are by claims' keys."""

    def totals(self) -> Totals | None:
        """None if the marketplace gives none."""

    def paid_elsewhere_at_s(self) -> float | None:
        """When another copy of the database last sent bonuses: 0 if that is no danger, None if unknown."""

    def prepare(self, bonuses: Sequence[Bonus]) -> Callable[[], float]:
        """Moves no money. The call that it returns does, and gives the seconds that this may take, or 0."""

    def close(self) -> None: ...


def endpoint_from(settings: MarketplaceSettings) -> Endpoint | None:
    if not settings.endpoint:
        return None
    return Endpoint(settings.endpoint, settings.site or origin(settings.endpoint))


def retrying(request: Callable[[], Result], first_wait_s: float, *, repeatable: bool) -> Result:
    """Waits out throttling. After a doubtful outcome, sends again only a request that is safe to repeat."""
    doubt: InDoubt | None = None
    for attempt in range(ATTEMPTS):
        time.sleep(first_wait_s * (2**attempt - 1))
        try:
            return request()
        except InDoubt as error:
            doubt = error
            if not repeatable:
                break
        except Blocked as error:
            if not isinstance(error, Throttled) or attempt == ATTEMPTS - 1:
                raise doubt or error from None  # this try had no effect, but an earlier one may have
    assert doubt
    raise doubt


def scrubbed(text: str, private: Iterable[str] = ()) -> str:
    """A marketplace's message on one line, without these values or anything shaped like an id or a key."""
    for value in filter(None, private):
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text)
    text = re.sub(r"\b(?:[A-Z0-9]{12,}|[0-9a-f]{24,})\b", "…", text)
    return " ".join(text.split())[:300]
