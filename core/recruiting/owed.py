"""Who is owed what."""

import math
from typing import Literal, NamedTuple

from attention_mnist.core.recruiting.batches import Terms

Outcome = Literal["finished", "ended_by_us", "stopped_early", "failed_check", "vanished"]
PAID_IN_FULL: tuple[Outcome, ...] = ("finished", "ended_by_us")
PAID_IN_PART: tuple[Outcome, ...] = ("stopped_early", "failed_check")


class Owed(NamedTuple):
    base_cents: int
    bonus_cents: int


def bonus_cents(terms: Terms, score: float) -> int:
    # Scores such as thirds carry float noise, which must not round up to a further cent.
    return math.ceil(round(score * terms.bonus_cents_per_point, 7))


def largest_bonus_cents(terms: Terms) -> int:
    return bonus_cents(terms, terms.trials_per_session * terms.rules.episodes)


def owed(terms: Terms, outcome: Outcome, *, trials_done: int, trials_finished: int, score: float) -> Owed:
    """A trial is done once it is over, and finished if its participant made a choice and stayed for it."""
    trials = trials_finished if terms.pays_finished_trials else trials_done
    if outcome == "vanished" and not (terms.pays_finished_trials and trials):
        return Owed(0, 0)
    if outcome in PAID_IN_FULL:
        return Owed(terms.base_pay_cents, bonus_cents(terms, score))
    share_cents = math.ceil(terms.base_pay_cents * max(trials, 1) / terms.trials_per_session)
    return Owed(share_cents, bonus_cents(terms, score))


def decimal_amount(cents: int) -> str:
    """Whole currency units with two decimals, as marketplaces and spreadsheets take them."""
    return f"{cents // 100}.{cents % 100:02d}"


def format_money(cents: float, currency: str) -> str:
    symbol = {"USD": "$", "GBP": "£", "EUR": "€"}.get(currency)
    sign, amount = "-" * (cents < 0), f"{abs(cents) / 100:,.2f}"
    return f"{sign}{symbol}{amount}" if symbol else f"{sign}{amount} {currency}"
