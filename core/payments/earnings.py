"""What a session earns, and the most that one place can cost."""

import math
from statistics import fmean
from typing import NamedTuple

from attention_mnist.core.recruiting.batches import Batch, Terms
from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.store.sessions import Outcome


class Owed(NamedTuple):
    base_cents: int
    bonus_cents: int


def bonus_cents(terms: Terms, score: float) -> int:
    # Scores such as thirds carry float noise, which must not round up to a further cent.
    return math.ceil(round(score * terms.bonus_cents_per_point, 7))


def largest_bonus_cents(terms: Terms) -> int:
    return bonus_cents(terms, terms.trials_per_session * terms.largest_score)


def bonus_on_offer(batch: Batch) -> int:
    """The most that someone can really earn, with their equal share of each condition."""
    score = max(fmean(each.largest_score for each in group) for group in batch.possible_groups)
    return bonus_cents(batch.terms, batch.terms.trials_per_session * score)


def owed(terms: Terms, outcome: Outcome, *, trials_done: int, trials_finished: int, score: float) -> Owed:
    """A trial is done once it is over, and finished if its participant made a choice and stayed for it."""
    trials = trials_finished if terms.pays_finished_trials else trials_done
    if outcome == "vanished" and not (terms.pays_finished_trials and trials):
        return Owed(0, 0)
    if outcome in PAID_IN_FULL:
        return Owed(terms.base_pay_cents, bonus_cents(terms, score))
    share_cents = math.ceil(terms.base_pay_cents * max(trials, 1) / terms.trials_per_session)
    return Owed(share_cents, bonus_cents(terms, score))


def place_cents(terms: Terms, fees: Fees) -> int:
    """Base pay, the largest bonus and their fees, whether they go as two payments or as one."""
    base, bonus = terms.base_pay_cents, largest_bonus_cents(terms)
    return max(fees.cost(base, bonus), fees.cost(base + bonus))
