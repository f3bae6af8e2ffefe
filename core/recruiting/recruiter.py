"""What the server needs from a recruiter: who has arrived, and the way back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.store.sessions import Outcome

RefusalReason = Literal[
    "invalid_link",
    "closed",
    "paused",
    "full",
    "busy",
    "taken_part",
    "unverified",
    "too_many_arrivals",
    "cannot_go_on",
]


class Refusal(Exception):
    """An arrival that is turned away. The page shows the text `refused_<reason>`."""

    def __init__(self, reason: RefusalReason) -> None:
        super().__init__(reason)
        self.reason = reason


class RecruiterUnavailable(Exception):
    """The recruiter could not be asked about an arrival. The page tries again by itself."""


@dataclass(frozen=True)
class Arrival:
    """Whoever returns with the same worker and assignment resumes their session."""

    worker_id: str | None = None  # None is anonymous
    assignment_id: str = ""
    provisional: bool = False  # not verified, and not yet matched with the recruiter's records
    preview: bool = False  # may look, but nothing is stored
    details: Mapping[str, str] = field(default_factory=dict)  # handed back at completion
    resume_only: bool = False  # has lost their place: may return to a session, but not start one
    holds_place: bool = False  # the recruiter vouches for a place that it has given them


@dataclass(frozen=True)
class Completion:
    code: str  # empty if the way back needs none
    return_url: str | None = None
    form_fields: Mapping[str, str] | None = None  # if set, the browser posts them to return_url
    code_is_asked_for: bool = True  # if not, it is only a reference for writing to the researcher


@dataclass(frozen=True)
class PageOrigins:
    """The origins that may frame a batch's pages, and that its forms may post to."""

    frame_ancestors: tuple[str, ...] = ()
    form_targets: tuple[str, ...] = ()


class Recruiter(Protocol):
    @property
    def limits_places(self) -> bool:
        """Whether the recruiter itself admits no more than a batch's places. If not, we do."""

    def arrive(self, batch: Batch, query: Mapping[str, str]) -> Arrival:
        """Reads an arrival from its link, or raises Refusal. It runs outside any transaction."""

    def recheck(self, batch: Batch, arrival: Arrival) -> Arrival:
        """How an earlier arrival stands now. It runs outside any transaction."""

    def completion(self, batch: Batch, arrival: Arrival, outcome: Outcome, session_code: str) -> Completion:
        """The code and the way back. It calls no network."""

    def page_origins(self, batch: Batch) -> PageOrigins: ...


class OpenLink:
    """Anyone with the link may take a place, anonymously."""

    limits_places = False

    def arrive(self, batch: Batch, query: Mapping[str, str]) -> Arrival:
        return Arrival()

    def recheck(self, batch: Batch, arrival: Arrival) -> Arrival:
        return arrival

    def completion(self, batch: Batch, arrival: Arrival, outcome: Outcome, session_code: str) -> Completion:
        return Completion(session_code)

    def page_origins(self, batch: Batch) -> PageOrigins:
        return PageOrigins()
