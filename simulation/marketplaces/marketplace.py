"""What both stand-ins have: books, a clock, faults, and places that workers take."""

import heapq
import itertools
import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from attention_mnist.simulation.marketplaces.books import Books
from attention_mnist.simulation.marketplaces.clock import Clock
from attention_mnist.simulation.marketplaces.faults import Fault, Faults

Moment = Literal["before", "after"]


class Declined(Exception):
    """What a worker is told when the marketplace will not do as they ask."""


class Reply(NamedTuple):
    status: int
    body: Any = None


@dataclass(frozen=True)
class Call:
    """One request to the requester's API, with the reply that was meant for it."""

    operation: str
    query: dict[str, str]
    body: Any
    reply: Reply
    fault: Fault | None


@dataclass(frozen=True)
class Offer:
    """A HIT or a Prolific study, as workers see it."""

    id: str
    title: str
    reward_cents: int
    places_free: int


@dataclass(frozen=True)
class Place:
    """An assignment or a submission that a worker has taken."""

    worker_id: str
    offer_id: str
    id: str
    url: str  # the study, as the marketplace opens it

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))


class Marketplace(ABC):
    name: str

    def __init__(self, *, deposit_cents: int = 1_000_000, currency: str = "USD", seed: int = 0) -> None:
        self.url = ""  # set while it is served
        self.currency = currency
        self.books = Books(deposit_cents)
        self.clock = Clock()
        self.faults = Faults(seed)
        self.lag_s: float = 0  # how late new records appear
        self.calls: list[Call] = []
        self.messages: list[tuple[str, str]] = []  # worker and text
        self.late_submissions = 0
        self.on_call: Callable[[str, Moment], None] = lambda operation, moment: None
        self._random = random.Random()  # ids differ between stand-ins, as between real accounts
        self._lock = threading.RLock()
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Sole use of the marketplace, after everything that has fallen due."""
        with self._lock:
            while self._agenda and self._agenda[0][0] <= self.clock():
                heapq.heappop(self._agenda)[2]()
            yield

    def later(self, delay_s: float, event: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self.clock() + delay_s, next(self._order), event))

    def advance(self, seconds: float) -> None:
        """Skips time, with its time-outs and automatic approvals."""
        self.clock.advance(seconds)
        with self.turn():
            pass

    @contextmanager
    def watched(self, on_call: Callable[[str, Moment], None]) -> Iterator[None]:
        """`on_call` may raise ConnectionError, which loses the request or its reply."""
        usual, self.on_call = self.on_call, on_call
        try:
            yield
        finally:
            self.on_call = usual

    def calls_of(self, operation: str) -> list[Call]:
        return [call for call in self.calls if call.operation == operation]

    def accept(self, worker_id: str | None = None, offer_id: str | None = None) -> Place:
        """A worker, by default a new one, takes a place, by default the first that is open to them."""
        with self.turn():
            worker_id = worker_id or self.new_worker()
            for offer in self.offers():
                if offer_id in (None, offer.id) and self.may_take(worker_id, offer.id):
                    return self._take(worker_id, offer.id)
            raise Declined("No place is open to you.")

    @abstractmethod
    def new_worker(self) -> str: ...

    @abstractmethod
    def offers(self) -> list[Offer]:
        """Whatever can be accepted now."""

    @abstractmethod
    def may_take(self, worker_id: str, offer_id: str) -> bool: ...

    @abstractmethod
    def give_back(self, place: Place) -> None:
        """The worker returns their place, unpaid."""

    @abstractmethod
    def history(self, worker_id: str) -> list[tuple[Place, str]]:
        """A worker's places, each with its status."""

    @abstractmethod
    def forged_url(self, place: Place) -> str:
        """The study's address as someone with no place could make it up."""

    @abstractmethod
    def _take(self, worker_id: str, offer_id: str) -> Place: ...


def is_secure(url: str) -> bool:
    """Https, or this machine: a rehearsal has no certificate."""
    parts = urlsplit(url)
    if parts.scheme == "http":
        return parts.hostname in ("127.0.0.1", "localhost")
    return parts.scheme == "https" and bool(parts.hostname)
