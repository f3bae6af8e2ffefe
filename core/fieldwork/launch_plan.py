"""What a launch would offer and cost, and what stands in its way. Nothing here opens a place."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.fieldwork.edits import edit_notices
from attention_mnist.core.fieldwork.forecast import Forecast, forecast
from attention_mnist.core.fieldwork.launch_sync import CaughtUp, catch_up
from attention_mnist.core.fieldwork.lost_batches import Source
from attention_mnist.core.fieldwork.markets import (
    MarketRecruiter,
    Recruiters,
    account_at,
    batches_on_record,
    reread,
)
from attention_mnist.core.fieldwork.server_check import require_served_at
from attention_mnist.core.payments.budget import Money, check_places, money
from attention_mnist.core.payments.earnings import largest_bonus_cents, place_cents
from attention_mnist.core.payments.hourly_pay import pilot_minutes
from attention_mnist.core.recruiting.batches import Batch, Terms, list_batches
from attention_mnist.core.recruiting.fees import Fees, fees_of
from attention_mnist.core.recruiting.links import Link
from attention_mnist.core.recruiting.marketplace import Account, Endpoint, Quote
from attention_mnist.core.sessions.coverage import sessions_needed
from attention_mnist.core.sessions.proofreading import text_faults
from attention_mnist.core.settings.addresses import is_loopback, is_secure
from attention_mnist.core.settings.recruiting import BONUS_PROMISE
from attention_mnist.core.store.batches import Kind, places_taken
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted, format_money

MAX_PLACES = 100_000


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


def plan_launch(
    study: Study,
    recruiters: Recruiters,
    recruiter: str,
    *,
    places: int | None = None,
    live: bool = False,
    stand_in: Endpoint | None = None,
    public_url: str | None = None,
    check: bool = True,
) -> Plan:
    """Raises at the first obstacle or, with `check=False`, lists them all in the plan."""
    if recruiter not in recruiters:
        raise UserError(f"There is no recruiter called {recruiter!r}. {suggestion(recruiter, recruiters)}")
    source, terms = recruiters[recruiter], study.terms
    kind: Kind = "live" if live else "rehearsal"
    details: dict[str, Any] = {"public_url": (public_url or study.settings.server.public_url).rstrip("/")}
    quote, target, least_cents = None, None, 0
    if isinstance(source, MarketRecruiter):
        account = _account(study, source, recruiter, live, stand_in)
        details |= asdict(account) | {"listing": _listing(study, recruiter)}
        if check and (obstacle := _address_obstacle(details)):
            raise UserError(obstacle)
        quote = source.quote(study, account)
        fees, details, least_cents = quote.fees, details | quote.details, quote.min_hourly_cents
        target = Source(recruiter, account, kind)
    else:
        setup = (source if isinstance(source, Link) else Link()).setup(study.settings.links)
        fees, details, least_cents = setup.fees, details | setup.details, setup.min_hourly_cents
        if not setup.pays_money:
            terms = replace(terms, base_pay_cents=0, bonus_cents_per_point=0)
    news = catch_up(study, recruiters, kind, target, alone=stand_in is not None)
    with study.database.read() as tx:
        batch = batch_under_way(tx, kind, recruiter, details)
        if batch and batch.status == "open":
            if places not in (None, batch.places):
                raise UserError(
                    f"Batch {batch.id} is already open with {recruiter}, with "
                    f"{counted(batch.places, 'place')}. `extend` adds places to it, and `stop` closes it."
                )
            places, terms, fees = batch.places, batch.terms, fees_of(batch)
        elif places is None:
            places = batch.places if batch else sessions_needed(study, tx, kind, terms)
            if not places:
                raise UserError(
                    "Every stimulus has its target already. Raise coverage.target to collect more."
                )
        plan = _plan(study, tx, recruiter, kind, places, terms, fees, details, quote, batch)
    plan = replace(plan, min_hourly_cents=least_cents, news=news)
    return _checked(study, plan, check=check, for_people=stand_in is None)


def plan_extension(
    study: Study, recruiters: Recruiters, batch_id: int, *, places: int | None = None, check: bool = True
) -> Plan:
    """`places` is the new total, so that running this twice adds nothing twice."""
    (batch,) = batches_on_record(study, batch_id=batch_id)
    target = Source.of(batch) if batch.on_marketplace and batch.status == "open" else None
    news = catch_up(study, recruiters, batch.kind, target, alone="rehearse" in batch.details)
    if (batch := reread(study, batch)).status != "open":
        raise UserError(f"Batch {batch.id} is not open. `launch` opens a new one.")
    places = batch.places if places is None else places
    if places < batch.places:
        raise UserError(
            f"Batch {batch.id} has {counted(batch.places, 'place')} already. "
            "Give the new total, not the rise."
        )
    source = recruiters[batch.recruiter]
    quote = source.quote(study, Account.of(batch)) if isinstance(source, MarketRecruiter) else None
    terms, fees = batch.terms, fees_of(batch)
    with study.database.read() as tx:
        plan = _plan(study, tx, batch.recruiter, batch.kind, places, terms, fees, batch.details, quote, batch)
    least_cents = quote.min_hourly_cents if quote else 0
    plan = replace(plan, resumes=True, min_hourly_cents=least_cents, news=news)
    return _checked(study, plan, check=check, for_people=batch.kind == "live")


def batch_under_way(tx: Transaction, kind: Kind, recruiter: str, details: dict[str, Any]) -> Batch | None:
    """There is at most one per recruiter and endpoint, which is why a repeated launch publishes nothing."""
    for batch in list_batches(tx, kind):
        same = batch.recruiter == recruiter and batch.details.get("api_url") == details.get("api_url")
        if same and batch.status != "closed" and "public_url" in batch.details:
            return batch
    return None


def _plan(
    study: Study,
    tx: Transaction,
    recruiter: str,
    kind: Kind,
    places: int,
    terms: Terms,
    fees: Fees,
    details: dict[str, Any],
    quote: Quote | None,
    batch: Batch | None,
) -> Plan:
    if not 1 <= places <= MAX_PLACES:
        raise UserError(f"A batch has from 1 to {MAX_PLACES:,} places, not {places:,}.")
    funds = money(tx, study.settings.pay, kind)
    if batch and batch.status == "draft":  # it holds the budget for the very places being planned
        held_cents = batch.places * place_cents(batch.terms, fees_of(batch))
        funds = replace(funds, held_cents=funds.held_cents - held_cents)
    minutes = study.settings.session.estimated_minutes, pilot_minutes(tx, terms.trials_per_session)
    ahead = forecast(study, tx, kind, terms, max(places - (places_taken(tx, batch.id) if batch else 0), 0))
    notices = tuple(edit_notices(tx, kind, study.terms, batch))
    details = details | {"fees": asdict(fees)}
    return Plan(recruiter, kind, places, terms, fees, details, funds, quote, *minutes, ahead, notices, batch)


def _account(
    study: Study, source: MarketRecruiter, name: str, live: bool, stand_in: Endpoint | None
) -> Account:
    if stand_in and not stand_in.is_stand_in:
        raise UserError(f"A stand-in must be on this computer, and {stand_in.api_url} is not.")
    if endpoint := stand_in or source.configured(study):
        account, kind = account_at(source, endpoint)
        if kind != "live" and live:
            raise UserError(f"{endpoint.api_url} is for rehearsals. Drop --live, or clear {name}.endpoint.")
        if kind == "live" and not live:
            raise UserError(f"{endpoint.api_url} may spend real money. Add --live, or clear {name}.endpoint.")
        return account
    if (endpoint := source.production if live else source.sandbox) is None:
        raise UserError(
            f"{source.title} has no sandbox. Add --live to spend real money (you will see the cost first), "
            "or try it all with `attention-mnist rehearse`."
        )
    return Account(endpoint.api_url, endpoint.site_url, stand_in=False)


def _listing(study: Study, recruiter: str) -> str:
    """Changes with whatever a draft on the marketplace would show."""
    shown = study.settings.model_dump_json(include={"title", "session", recruiter})
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


def _checked(study: Study, plan: Plan, *, check: bool, for_people: bool) -> Plan:
    obstacles = _obstacles(study, plan, for_people)
    if not check:
        return replace(plan, obstacles=tuple(obstacles))
    if first := next(obstacles, None):
        raise UserError(first)
    return plan


def _obstacles(study: Study, plan: Plan, for_people: bool) -> Iterator[str]:
    if address := _address_obstacle(plan.details):
        yield address
    if plan.unpublished_places or plan.resumes:
        yield from plan.news.unknowns
    if for_people:
        yield from text_faults(study)
    if plan.quote and not (plan.batch and plan.batch.status == "open"):
        yield from plan.quote.obstacles
        listing = getattr(study.settings, plan.recruiter, None)
        if for_people and listing and not plan.terms.largest_score and BONUS_PROMISE in listing.description:
            yield f"{plan.recruiter}.description promises a bonus, but the task has no score. Reword it."
    if plan.details.get("partial_cents", 0) > plan.terms.base_pay_cents:
        yield "links.connect_partial_cents must not be more than pay.base_pay_cents."
    if plan.place_cents or plan.quote or plan.min_hourly_cents:
        yield from _pay_obstacles(study, plan)
        yield from _money_obstacles(plan)
    if not address:
        try:
            require_served_at(study, plan.details["public_url"])
        except UserError as error:
            yield str(error)


def _address_obstacle(details: dict[str, Any]) -> str | None:
    url, api_url = details["public_url"], details.get("api_url")
    if not url:
        return (
            "Set server.public_url in study.toml to the https address at which participants reach the study."
        )
    if not is_secure(url):
        return f"server.public_url must start with https://, and {url} does not."
    if api_url and is_loopback(url) and not is_loopback(api_url):
        return f"Workers cannot reach {url}. Set server.public_url to the study's public https address."
    return None


def _pay_obstacles(study: Study, plan: Plan) -> Iterator[str]:
    currency, quote = plan.terms.currency, plan.quote
    if quote and quote.currency != currency:
        yield f"pay.currency is {currency}, but this account pays in {quote.currency}. Change it to match."
    elif plan.funds.currency != currency and plan.funds.committed_cents:
        yield f"This study's budget is kept in {plan.funds.currency}, so pay.currency cannot be {currency}."
    least = max(study.settings.pay.min_hourly_cents, plan.min_hourly_cents)
    minutes = max(plan.estimated_minutes, plan.pilot_minutes or 0)
    if plan.hourly_cents(minutes) < least or (quote and not plan.terms.base_pay_cents):
        basis = "session.estimated_minutes" if minutes == plan.estimated_minutes else "the pilots' median"
        hourly = format_money(plan.hourly_cents(minutes), currency)
        yield (
            f"Base pay comes to {hourly} an hour at {minutes:.1f} "
            f"minutes ({basis}), under the minimum of {format_money(least, currency)}. "
            f"Raise pay.base_pay_cents to {max(math.ceil(least * minutes / 60), 1)}."
        )


def _money_obstacles(plan: Plan) -> Iterator[str]:
    reserved = plan.batch.places if plan.batch and plan.batch.status == "open" else 0
    try:
        check_places(plan.funds, plan.kind, plan.places - reserved, plan.place_cents)
    except UserError as error:
        yield str(error)
    # After an interruption some of the places may be up already, with their cost taken from the balance.
    needed_cents = (plan.places - reserved) * plan.place_cents
    if plan.quote and plan.quote.balance_cents < needed_cents:
        cost, balance = (
            format_money(c, plan.quote.currency) for c in (needed_cents, plan.quote.balance_cents)
        )
        yield f"These places could cost {cost}, but the account has {balance}. Add funds, or open fewer."
