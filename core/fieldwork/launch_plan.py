"""Works out the plan of a launch or an extension. Nothing here opens a place."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.fieldwork.edits import edit_notices
from attention_mnist.core.fieldwork.forecast import forecast
from attention_mnist.core.fieldwork.launch_obstacles import address_obstacle, checked
from attention_mnist.core.fieldwork.launch_sync import catch_up
from attention_mnist.core.fieldwork.lost_batches import Source
from attention_mnist.core.fieldwork.markets import (
    MarketRecruiter,
    Recruiters,
    account_at,
    batches_on_record,
    reread,
)
from attention_mnist.core.fieldwork.plan import Plan
from attention_mnist.core.fieldwork.roster_file import Roster
from attention_mnist.core.fieldwork.rosters import places_for
from attention_mnist.core.payments.budget import money
from attention_mnist.core.payments.earnings import place_cents
from attention_mnist.core.payments.hourly_pay import pilot_minutes
from attention_mnist.core.recruiting.batches import Batch, Terms, list_batches
from attention_mnist.core.recruiting.fees import Fees, fees_of
from attention_mnist.core.recruiting.links import Link
from attention_mnist.core.recruiting.marketplace import Account, Endpoint, Quote
from attention_mnist.core.sessions.coverage import sessions_needed
from attention_mnist.core.store.batches import Kind, places_taken
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted

MAX_PLACES = 100_000


def plan_launch(
    study: Study,
    recruiters: Recruiters,
    recruiter: str,
    *,
    places: int | None = None,
    roster: Roster | None = None,
    parameters: Mapping[str, str] | None = None,
    live: bool = False,
    stand_in: Endpoint | None = None,
    public_url: str | None = None,
    check: bool = True,
) -> Plan:
    """Raises at the first obstacle or, with `check=False`, lists them all in the plan."""
    if recruiter not in recruiters:
        raise UserError(f"There is no recruiter called {recruiter!r}. {suggestion(recruiter, recruiters)}")
    if roster and (recruiter != "single-use" or places is not None):
        raise UserError(
            "--roster goes with --recruiter single-use. It sets the places, so drop any --places."
        )
    source, terms = recruiters[recruiter], study.terms
    kind: Kind = "live" if live else "rehearsal"
    details: dict[str, Any] = {"public_url": (public_url or study.settings.server.public_url).rstrip("/")}
    details["parameters"] = _named_parameters(study, parameters or {})
    quote, target, least_cents = None, None, 0
    if isinstance(source, MarketRecruiter):
        account = _account(study, source, recruiter, live, stand_in)
        details |= asdict(account) | {"listing": _listing(study, recruiter)}
        if check and (obstacle := address_obstacle(details)):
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
        under_way = batch if batch and batch.status == "open" else None
        notices: list[str] = []
        if roster:
            places, notices = places_for(study, tx, kind, under_way, roster)
            details["listed"] = 0
        if under_way:
            _require_as_opened(under_way, None if roster else places, details["parameters"])
            places, terms, fees = places or under_way.places, under_way.terms, fees_of(under_way)
        elif places is None:
            places = batch.places if batch else sessions_needed(study, tx, kind, terms)
            if not places:
                raise UserError(
                    "Every stimulus has its target already. Raise coverage.target to collect more."
                )
        plan = _plan(study, tx, recruiter, kind, places, terms, fees, details, quote, batch)
    plan = replace(
        plan, min_hourly_cents=least_cents, news=news, roster=roster, roster_notices=tuple(notices)
    )
    return checked(study, plan, check=check, for_people=stand_in is None)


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
    if places > batch.places:
        _require_no_roster(batch)
    source = recruiters[batch.recruiter]
    quote = source.quote(study, Account.of(batch)) if isinstance(source, MarketRecruiter) else None
    terms, fees = batch.terms, fees_of(batch)
    with study.database.read() as tx:
        plan = _plan(study, tx, batch.recruiter, batch.kind, places, terms, fees, batch.details, quote, batch)
    least_cents = quote.min_hourly_cents if quote else 0
    plan = replace(plan, resumes=True, min_hourly_cents=least_cents, news=news)
    return checked(study, plan, check=check, for_people=batch.kind == "live")


def batch_under_way(tx: Transaction, kind: Kind, recruiter: str, details: dict[str, Any]) -> Batch | None:
    """There is at most one per recruiter and endpoint, which is why a repeated launch publishes nothing."""
    for batch in list_batches(tx, kind):
        same = batch.recruiter == recruiter and batch.details.get("api_url") == details.get("api_url")
        if same and batch.status != "closed" and "public_url" in batch.details:
            return batch
    return None


def _named_parameters(study: Study, given: Mapping[str, str]) -> dict[str, str] | None:
    values = {name.strip().lower(): value for name, value in given.items()}
    for name in values.keys() - study.settings.links.parameters:
        raise UserError(f"Add {name!r} to links.parameters in study.toml, or sessions would not keep it.")
    return values or None


def _require_as_opened(batch: Batch, places: int | None, parameters: dict[str, str] | None) -> None:
    if parameters not in (None, batch.details.get("parameters")):
        raise UserError(f"Batch {batch.id} is open with other parameters. `stop` it, and launch again.")
    if places not in (None, batch.places):
        _require_no_roster(batch)
        raise UserError(
            f"Batch {batch.id} is already open with {batch.recruiter}, with "
            f"{counted(batch.places, 'place')}. `extend` adds places to it, and `stop` closes it."
        )


def _require_no_roster(batch: Batch) -> None:
    if batch.has_roster:
        raise UserError(
            f"Batch {batch.id} has a place for each person on its roster. "
            "Add people to the list, and launch again with --roster."
        )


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
