"""What stands in the way of a launch."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.plan import Plan
from attention_mnist.core.fieldwork.server_check import require_served_at
from attention_mnist.core.payments.budget import check_places
from attention_mnist.core.sessions.proofreading import text_faults
from attention_mnist.core.settings.addresses import is_loopback, is_secure
from attention_mnist.core.settings.recruiting import BONUS_PROMISE
from attention_mnist.core.study import Study
from attention_mnist.core.wording import format_money


def checked(study: Study, plan: Plan, *, check: bool, for_people: bool) -> Plan:
    obstacles = _obstacles(study, plan, for_people)
    if not check:
        return replace(plan, obstacles=tuple(obstacles))
    if first := next(obstacles, None):
        raise UserError(first)
    return plan


def _obstacles(study: Study, plan: Plan, for_people: bool) -> Iterator[str]:
    if address := address_obstacle(plan.details):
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


def address_obstacle(details: dict[str, Any]) -> str | None:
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
