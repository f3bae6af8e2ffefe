"""The budget, and the one account of what is spent or promised that every path checks against it."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.earnings import owed, place_cents
from attention_mnist.core.payments.policy import redirect_cents
from attention_mnist.core.recruiting.batches import Batch, list_batches
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.settings.recruiting import PaySettings
from attention_mnist.core.store.batches import PAID_KINDS, Kind
from attention_mnist.core.store.claims import most_unbooked, places_awaited, places_held, unbooked_work
from attention_mnist.core.store.ledger import costs
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.wording import format_money


class OverBudget(UserError):
    pass


@dataclass(frozen=True)
class Money:
    """Every amount includes the recruiter's fees."""

    currency: str
    budget_cents: int = 0
    reserve_percent: float = 0
    spent_cents: int = 0
    in_doubt_cents: int = 0  # sending or unconfirmed
    owed_cents: int = 0
    unexplained_cents: int = 0  # the part of what is spent that the marketplace shows and we never sent
    held_cents: int = 0  # the worst case of free places and of sessions under way

    @property
    def reserve_cents(self) -> int:
        return math.ceil(self.budget_cents * self.reserve_percent / 100)

    @property
    def certain_cents(self) -> int:
        return self.spent_cents + self.in_doubt_cents + self.owed_cents

    @property
    def committed_cents(self) -> int:
        return self.certain_cents + self.held_cents

    @property
    def left_cents(self) -> int:
        return self.budget_cents - self.committed_cents

    @property
    def for_places_cents(self) -> int:
        return max(self.left_cents - self.reserve_cents, 0)


def budget_setting(kind: Kind) -> str:
    return "pay.budget_cents" if kind == "live" else "pay.rehearsal_budget_cents"


def money(tx: Transaction, settings: PaySettings, kind: Kind) -> Money:
    return _account(tx, settings, kind)[0]


def affordable_places(funds: Money, cents_per_place: int, wanted: int) -> int:
    return min(wanted, funds.for_places_cents // cents_per_place) if cents_per_place else wanted


def require_places(
    tx: Transaction, settings: PaySettings, kind: Kind, places: int, cents_per_place: int
) -> None:
    """Call it in the transaction that opens the places."""
    tx.lock("budget")
    check_places(money(tx, settings, kind), kind, places, cents_per_place)


def check_places(funds: Money, kind: Kind, places: int, cents_per_place: int) -> None:
    if (fitting := affordable_places(funds, cents_per_place, places)) == places:
        return
    cost = places * cents_per_place
    enough = 100 * math.ceil((funds.committed_cents + cost + 1) / (100 - funds.reserve_percent))
    raise OverBudget(
        f"These places could cost {format_money(cost, funds.currency)}, but the budget has "
        f"{format_money(funds.for_places_cents, funds.currency)} for new places. "
        f"Set {budget_setting(kind)} in study.toml to {enough}"
        + (f", or open at most {fitting}." if fitting else ".")
    )


def admits(
    tx: Transaction, settings: PaySettings, batch: Batch, *, verified: bool = True, owed_cents: int = 0
) -> bool:
    """Whether one more session fits. `owed_cents` is what the same person is owed if they stay away."""
    if "fees" not in batch.details or not is_paid(batch):  # only `launch` opens places on the budget
        return True
    tx.lock("budget")
    cents = place_cents(batch.terms, fees_of(batch))

    def fits(funds: Money, free: dict[int, _Free]) -> bool:
        if not verified:  # such sessions are not counted, so every free place must fit
            return funds.left_cents >= (0 if free[batch.id].cents else cents)
        # Nobody holds a link's free places, so those of all links can give way.
        yielding = [batch.id] if batch.on_marketplace else [n for n, each in free.items() if each.by_link]
        return funds.left_cents + owed_cents + sum(free[n].cents for n in yielding) >= cents

    return any(fits(*_account(tx, settings, batch.kind, at_worst=at_worst)) for at_worst in (True, False))


def wanted_limit(tx: Transaction, settings: PaySettings, batch: Batch) -> int | None:
    """How many people the budget can have at work in a batch, or None if all its free places fit.

    They stop fitting when a marketplace offers again the places of leavers whom we still owe.
    """
    if batch.status == "closed" or batch.details.get("paused"):
        return 0
    for at_worst in (True, False):
        funds, free = _account(tx, settings, batch.kind, at_worst=at_worst)
        if funds.left_cents >= 0:
            return None
    room = (funds.left_cents + free[batch.id].cents) // place_cents(batch.terms, fees_of(batch))
    return free[batch.id].under_way + room if room > 0 else 0


class _Free(NamedTuple):
    cents: int  # held for a batch's free places
    under_way: int
    by_link: bool


def _account(
    tx: Transaction, settings: PaySettings, kind: Kind, *, at_worst: bool = False
) -> tuple[Money, dict[int, _Free]]:
    """`at_worst` reads no session, and so counts too much. Whatever fits then fits the true account."""
    if kind not in PAID_KINDS:
        return Money(settings.currency), {}
    batches = [
        batch
        for batch in list_batches(tx, kind)
        if not batch.details.get("stand_in_gone") or batch.terms.currency == settings.currency
    ]
    cents: Counter[str] = Counter()
    free = {batch.id: _add_batch(tx, batch, cents, at_worst) for batch in batches}
    budget_cents = settings.budget_cents if kind == "live" else settings.rehearsal_budget_cents
    funds = Money(
        currency=next((b.terms.currency for b in batches if is_paid(b)), settings.currency),
        budget_cents=budget_cents,
        reserve_percent=settings.reserve_percent,
        spent_cents=cents["paid"],
        in_doubt_cents=cents["sending"] + cents["unconfirmed"],
        owed_cents=cents["owed"],
        unexplained_cents=cents["unexplained"],
        held_cents=cents["held"],
    )
    return funds, free


def is_paid(batch: Batch) -> bool:
    return bool(batch.terms.base_pay_cents or batch.terms.bonus_cents_per_point)


def _add_batch(tx: Transaction, batch: Batch, cents: Counter[str], at_worst: bool) -> _Free:
    for (state, purpose), total in costs(tx, batch.id).items():
        cents[state] += total
        cents["unexplained"] += total if purpose == "unexplained" else 0
    fees, under_way, in_places = fees_of(batch), 0, 0
    if at_worst:
        dearest = max(place_cents(batch.terms, fees), fees.cost(redirect_cents(batch, "stopped_early")))
        cents["owed"] += most_unbooked(tx, batch.id) * dearest
    for outcome, trials_done, finished, score, count in () if at_worst else unbooked_work(tx, batch.id):
        if outcome is None:
            under_way += count
            continue
        due = owed(batch.terms, outcome, trials_done=trials_done, trials_finished=finished, score=score)
        in_full = outcome in PAID_IN_FULL
        payments = due if in_full else [max(sum(due), redirect_cents(batch, outcome))]
        cents["owed"] += count * fees.cost(*payments)
        in_places += count if in_full or not (batch.on_marketplace or outcome == "vanished") else 0
    free = max(_unbooked_places(tx, batch) - under_way - in_places, 0)
    cents["held"] += (under_way + free) * place_cents(batch.terms, fees)
    return _Free(free * place_cents(batch.terms, fees), under_way, not batch.on_marketplace)


def _unbooked_places(tx: Transaction, batch: Batch) -> int:
    """Places that may still come to cost something that the ledger does not hold yet."""
    if batch.is_over or (batch.status == "closed" and not batch.on_marketplace):
        return 0
    if batch.is_withdrawn:
        return places_awaited(tx, batch.id) + int(batch.details["unseen"])
    return batch.places - places_held(tx, batch.id)
