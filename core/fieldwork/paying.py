"""Pays what is owed. It approves and sends bonuses, and never rejects."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from attention_mnist.core.fieldwork.markets import Progress, Recruiters
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.sending import Item, OneIsRefused, send_approval, send_bonuses
from attention_mnist.core.fieldwork.sync_report import SyncReport
from attention_mnist.core.fieldwork.syncing import attention_in, batches_to_sync, reconciled, unexplained_in
from attention_mnist.core.payments.budget import budget_setting, money
from attention_mnist.core.payments.ledger import book
from attention_mnist.core.payments.policy import AS_BONUS, is_payable
from attention_mnist.core.payments.problems import Attention
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.marketplace import Blocked, Declined, InDoubt, MarketplaceError
from attention_mnist.core.recruiting.outcomes import PAID_IN_PART
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.claims import Claim, update_claim
from attention_mnist.core.store.ledger import IN_DOUBT, Payment, find_payments
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted

DOUBTS_IN_A_ROW = 3  # more means an outage, in which every further payment would end unconfirmed
RETURN_REASON = "You stopped before the end. Please return this, and we will pay for your time as a bonus."


@dataclass
class PayReport:
    kind: Kind | None
    currency: str
    paid: int = 0  # payments, in this run
    paid_cents: int = 0
    sending: int = 0  # these three are what stands in the ledger afterwards
    unconfirmed: int = 0
    held: int = 0
    attention: list[Attention] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PaymentPlan:
    payments: list[Payment]  # to go through marketplaces
    returns: int  # unfinished submissions whose owners will be asked to return them
    by_hand: list[Payment]  # owed to people who came by a link
    report: PayReport  # how things stand before paying


def plan_payments(
    study: Study, recruiters: Recruiters, *, kind: Kind | None = None, batch_id: int | None = None
) -> PaymentPlan:
    """Syncs, and says what `pay` would do."""
    batches, synced = batches_to_sync(study, recruiters, kind, batch_id)
    with reconciled(study, recruiters, batches, synced) as reconcilers:
        return PaymentPlan(
            [
                payment
                for reconciler in reconcilers
                if reconciler.market
                for _, payment in payable(reconciler)
            ],
            sum(len(_to_return(reconciler)) for reconciler in reconcilers),
            [
                payment
                for reconciler in reconcilers
                if not reconciler.market
                for _, payment in payable(reconciler)
            ],
            _report(study, batches, set(), synced),
        )


def pay(
    study: Study,
    recruiters: Recruiters,
    *,
    kind: Kind | None = None,
    batch_id: int | None = None,
    plan: PaymentPlan | None = None,
    progress: Progress | None = None,
) -> PayReport:
    """Syncs, then pays through the marketplaces. Given a plan, it sends nothing that is not in it."""
    batches, synced = batches_to_sync(study, recruiters, kind, batch_id, search=plan is None)
    agreed = {(payment.id, payment.amount_cents) for payment in plan.payments} if plan else None
    with reconciled(study, recruiters, batches, synced) as reconcilers:
        work = [
            (
                reconciler,
                [
                    (c, p)
                    for c, p in payable(reconciler)
                    if agreed is None or (p.id, p.amount_cents) in agreed
                ],
            )
            for reconciler in reconcilers
            if reconciler.market
        ]
        attempted = {payment.id for _, items in work for _, payment in items}
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if progress:
                progress(done, len(attempted))

        for reconciler, items in work:
            with synced.collecting(reconciler.batch):
                synced.errors += send_all(reconciler, items, advance)
                _ask_for_returns(reconciler)
    return _report(study, batches, attempted, synced)


def payable(reconciler: Reconciler) -> list[Item]:
    """What is owed and can go now, or as soon as the approval before it has."""
    claims, payments = reconciler.read()
    items = []
    for claim in claims:
        rows = payments[claim.id]
        approving = (
            "base" in rows and rows["base"].state == "owed" and is_payable(reconciler.batch, claim, "base")
        )
        items += [
            (claim, payment)
            for purpose, payment in rows.items()
            if payment.state == "owed"
            and (is_payable(reconciler.batch, claim, purpose) or (purpose == "bonus" and approving))
        ]
    return items


def within_budget(reconciler: Reconciler, items: list[Item]) -> tuple[list[Item], list[str]]:
    """Everything fits unless the budget has been lowered since the places were opened."""
    with reconciler.study.database.read() as tx:
        funds = money(tx, reconciler.study.settings.pay, reconciler.batch.kind)
    room_cents = funds.budget_cents - funds.spent_cents - funds.in_doubt_cents
    for position, (_, payment) in enumerate(items):
        if (room_cents := room_cents - payment.cost_cents) < 0:
            return items[:position], [
                f"{counted(len(items) - position, 'payment')} still owed would pass the budget. "
                f"Raise {budget_setting(reconciler.batch.kind)} to at least {funds.certain_cents}."
            ]
    return items, []


def send_all(
    reconciler: Reconciler, items: list[Item], advance: Callable[[int], None] = lambda _: None
) -> list[str]:
    """Approvals, then bonuses. Returns what went wrong with single payments; raises if none can go."""
    assert reconciler.market
    items, errors = within_budget(reconciler, items)
    run = _Run(errors)
    for claim, payment in items:
        if payment.purpose == "base":
            with run.attempt([claim]):
                send_approval(reconciler, claim, payment)
            advance(1)
    size = reconciler.market.bonuses_per_request
    for purpose in AS_BONUS:
        ready = _still_ready(reconciler, [item for item in items if item[1].purpose == purpose])
        for start in range(0, len(ready), size):
            _send_together(reconciler, ready[start : start + size], run)
            advance(len(ready[start : start + size]))
    if items:
        with suppress(MarketplaceError):  # what is not confirmed now, the next sync looks for
            reconciler.read_records()
    return errors


@dataclass
class _Run:
    errors: list[str]
    doubts: int = 0

    @contextmanager
    def attempt(self, claims: Collection[Claim]) -> Iterator[None]:
        try:
            yield
            self.doubts = 0
        except (Blocked, OneIsRefused):
            raise
        except InDoubt:  # the ledger has it as unconfirmed
            self.doubts += 1
            if self.doubts >= DOUBTS_IN_A_ROW:
                raise
        except Declined as error:
            who = next(iter(claims)).name if len(claims) == 1 else f"{len(claims)} bonuses"
            self.errors.append(f"{who}: {error}")


def _send_together(reconciler: Reconciler, items: list[Item], run: _Run) -> None:
    try:
        with run.attempt([claim for claim, _ in items]):
            send_bonuses(reconciler, items)
    except OneIsRefused:
        for item in items:
            _send_together(reconciler, [item], run)


def _still_ready(reconciler: Reconciler, items: list[Item]) -> list[Item]:
    """One bonus per person is in doubt at a time, because the records tell them apart by amount alone."""
    if not items:
        return []
    claims, payments = reconciler.read()
    now = {claim.id: claim for claim in claims}
    return [
        (now[claim.id], payment)
        for claim, payment in items
        if is_payable(reconciler.batch, now[claim.id], payment.purpose)
        and not any(
            other.state in IN_DOUBT and other.purpose != "base" for other in payments[claim.id].values()
        )
    ]


def _to_return(reconciler: Reconciler) -> list[Claim]:
    """Not those who vanished: after a restore, they may be people who went on to finish."""
    if not reconciler.market or not reconciler.market.takes_returns:
        return []
    return [
        c for c in reconciler.read()[0] if c.problem == "submitted_unfinished" and c.outcome in PAID_IN_PART
    ]


def _ask_for_returns(reconciler: Reconciler) -> None:
    for claim in _to_return(reconciler):
        ask_for_return(reconciler, claim, RETURN_REASON)


def ask_for_return(reconciler: Reconciler, claim: Claim, reason: str) -> None:
    assert reconciler.market
    reconciler.market.request_return(reconciler.submission(claim), reason)
    with reconciler.study.database.write() as tx:
        tx.lock("budget")
        update_claim(tx, claim.id, return_requested=1)
        book(tx, reconciler.batch, claim.id, reconciler.study.clock())


def _report(study: Study, batches: list[Batch], attempted: set[int], synced: SyncReport) -> PayReport:
    with study.database.read() as tx:
        payments = [payment for batch in batches for payment in find_payments(tx, batch_id=batch.id)]
    paid = [
        payment.amount_cents for payment in payments if payment.id in attempted and payment.state == "paid"
    ]
    states = Counter(payment.state for payment in payments)
    return PayReport(
        synced.kind,
        synced.currency,
        paid=len(paid),
        paid_cents=sum(paid),
        sending=states["sending"],
        unconfirmed=states["unconfirmed"],
        held=states["owed"],
        attention=attention_in(study, batches),
        notices=synced.notices + unexplained_in(study, batches),
        errors=synced.errors,
    )
