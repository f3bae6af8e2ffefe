"""Recruiters that are only a link: open, single-use, SONA and CloudResearch Connect."""

import hmac
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.recruiting.recruiter import Arrival, Completion, OpenLink, Recruiter, Refusal
from attention_mnist.core.settings.recruiting import LinkSettings
from attention_mnist.core.store.batches import update_details
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.transaction import Transaction

CONNECT_MIN_HOURLY_CENTS = 750
TICKET = "[0-9]{1,7}-[0-9a-fA-F]{16}"
_SENTENCE_ENDS = ".,;:!?)]}>\"'”’»。"  # what sticks to a link that is copied out of a sentence


@dataclass(frozen=True)
class LinkSetup:
    details: dict[str, Any] = field(default_factory=dict)  # for the batch to keep
    fees: Fees = field(default_factory=Fees)
    pays_money: bool = True
    min_hourly_cents: int = 0


class Link(OpenLink):
    def setup(self, settings: LinkSettings) -> LinkSetup:
        return LinkSetup()

    def links(self, batch: Batch, url: str) -> list[str]:
        """What the researcher hands out, given the batch's address."""
        return [url]


class SingleUseLinks(Link):
    """One signed ticket per place. Opening it again resumes its session."""

    def setup(self, settings: LinkSettings) -> LinkSetup:
        return LinkSetup({"ticket_key": secrets.token_hex(16)})

    def links(self, batch: Batch, url: str) -> list[str]:
        return [f"{url}?ticket={_ticket(batch, number)}" for number in range(1, batch.places + 1)]

    def arrive(self, batch: Batch, query: Mapping[str, str]) -> Arrival:
        if not (number := number_of_ticket(batch, required_parameter(query, "ticket", TICKET))):
            raise Refusal("invalid_link")
        return self.recheck(batch, _unless_used(batch, Arrival(first_ticket(batch, number))))

    def recheck(self, batch: Batch, arrival: Arrival) -> Arrival:
        """Everyone on a roster may take part, even once the images have all their responses."""
        return replace(arrival, holds_place=batch.has_roster and batch.status == "open")


class Sona(Link):
    """Course credit, granted by sending the browser back to SONA."""

    def setup(self, settings: LinkSettings) -> LinkSetup:
        return LinkSetup({"return_url": _required_setting(settings, "sona_credit_url")}, pays_money=False)

    def links(self, batch: Batch, url: str) -> list[str]:
        return [f"{url}?survey_code=%SURVEY_CODE%"]

    def arrive(self, batch: Batch, query: Mapping[str, str]) -> Arrival:
        return _unless_used(batch, Arrival(required_parameter(query, "survey_code", "[1-9][0-9]{1,6}")))

    def completion(self, batch: Batch, arrival: Arrival, outcome: Outcome, session_code: str) -> Completion:
        if outcome not in PAID_IN_FULL or not arrival.worker_id:
            return Completion(session_code, code_is_asked_for=False)
        url = urlsplit(batch.details["return_url"])
        query = dict(parse_qsl(url.query)) | {"survey_code": arrival.worker_id}
        return Completion(session_code, url._replace(query=urlencode(query)).geturl())


class Connect(Link):
    def setup(self, settings: LinkSettings) -> LinkSetup:
        details = {
            "return_url": _required_setting(settings, "connect_return_url"),
            "completion_code": settings.connect_completion_code,
            "partial_url": settings.connect_partial_url or None,
        }
        if settings.connect_partial_url:
            details["partial_cents"] = _required_setting(settings, "connect_partial_cents")
        return LinkSetup(
            details, Fees(settings.connect_fee_percent), min_hourly_cents=CONNECT_MIN_HOURLY_CENTS
        )

    def arrive(self, batch: Batch, query: Mapping[str, str]) -> Arrival:
        pattern = "[A-Za-z0-9][A-Za-z0-9-]{0,63}"
        worker_id = required_parameter(query, "participantId", pattern)
        return _unless_used(
            batch, Arrival(worker_id, required_parameter(query, "assignmentId", f"({pattern})?"))
        )

    def completion(self, batch: Batch, arrival: Arrival, outcome: Outcome, session_code: str) -> Completion:
        """Connect knows only the project's code. Its partial redirect pays, so only one outcome has it."""
        if outcome in PAID_IN_FULL:
            return Completion(batch.details.get("completion_code", ""), batch.details["return_url"])
        if outcome == "stopped_early" and batch.details["partial_url"]:
            return Completion("", batch.details["partial_url"])
        return Completion(session_code, code_is_asked_for=False)


def link_recruiters() -> dict[str, Recruiter]:
    return {"link": Link(), "single-use": SingleUseLinks(), "sona": Sona(), "connect": Connect()}


def required_parameter(query: Mapping[str, str], name: str, pattern: str) -> str:
    value = query.get(name, "").strip().rstrip(_SENTENCE_ENDS)
    if not re.fullmatch(pattern, value):
        raise Refusal("invalid_link")
    return value


def keep_link_used(tx: Transaction, batch_id: int, worker_id: str) -> None:
    """A personal link is known to be used by its session's identity. Call this before erasing that."""
    tx.lock("links")
    batch = get_batch(tx, batch_id)
    if not batch.on_marketplace and batch.status != "closed":
        update_details(
            tx,
            batch_id,
            used_links=sorted({*batch.details.get("used_links", ()), used_mark(batch, worker_id)}),
        )


def _unless_used(batch: Batch, arrival: Arrival) -> Arrival:
    if used_mark(batch, arrival.worker_id or "") in batch.details.get("used_links", ()):
        raise Refusal("taken_part")
    return arrival


def used_mark(batch: Batch, worker_id: str) -> str:
    return hmac.new(batch.link_code.encode(), worker_id.encode(), "sha256").hexdigest()[:16]


def personal_link(batch: Batch, number: int) -> str:
    return f"{batch.details['public_url']}{batch.path}?ticket={_ticket(batch, number)}"


def ticket_number(ticket: str) -> int:
    return int(ticket.partition("-")[0])


def number_of_ticket(batch: Batch, ticket: str) -> int | None:
    """None for one that is forged, or has been replaced."""
    number = ticket_number(ticket)
    is_valid = number <= batch.places and hmac.compare_digest(ticket.lower(), _ticket(batch, number))
    return number if is_valid else None


def first_ticket(batch: Batch, number: int) -> str:
    """It stays its holder's id when their link is reissued."""
    return _signed(batch, number, str(number))


def renew_tickets(tx: Transaction, batch_id: int, numbers: Iterable[int]) -> Batch:
    tx.lock("links")
    salts = get_batch(tx, batch_id).details.get("ticket_salts", {})
    update_details(tx, batch_id, ticket_salts=salts | {str(n): f"/{secrets.token_hex(8)}" for n in numbers})
    return get_batch(tx, batch_id)


def _ticket(batch: Batch, number: int) -> str:
    return _signed(batch, number, f"{number}{batch.details.get('ticket_salts', {}).get(str(number), '')}")


def _signed(batch: Batch, number: int, text: str) -> str:
    signature = hmac.new(batch.details["ticket_key"].encode(), text.encode(), "sha256")
    return f"{number}-{signature.hexdigest()[:16]}"


def _required_setting(settings: LinkSettings, name: str) -> Any:
    if (value := getattr(settings, name)) in (None, ""):
        raise UserError(f"Set links.{name} in study.toml: {LinkSettings.model_fields[name].description}")
    return value
