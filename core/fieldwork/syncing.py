"""Reconciles batches with their recruiters, and keeps what is on offer in step with need and budget."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.lost_batches import Discovery, discover
from attention_mnist.core.fieldwork.markets import Recruiters, chosen_batches, market_of, reread
from attention_mnist.core.fieldwork.offer_limit import limit_offer
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.stopping import close, close_if_ended, release_places, withdraw
from attention_mnist.core.fieldwork.sync_report import SyncReport
from attention_mnist.core.fieldwork.top_up import add_or_close
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.payments.budget import budget_setting, money
from attention_mnist.core.payments.hourly_pay import hourly_pay
from attention_mnist.core.payments.problems import Attention, needing_attention
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.store.batches import Kind, places_taken, under_way
from attention_mnist.core.store.ledger import find_payments
from attention_mnist.core.study import Study
from attention_mnist.core.wording import format_money, people

LEAST_TIMED = 5  # sessions, before their median time is worth a warning


def sync(
    study: Study,
    recruiters: Recruiters,
    *,
    kind: Kind | None = None,
    batch_id: int | None = None,
    top_up: bool = False,
) -> SyncReport:
    """Pays nobody. With `top_up` it adds places while stimuli lack responses, and stops when none do."""
    return _sync(study, recruiters, *batches_to_sync(study, recruiters, kind, batch_id), top_up=top_up)


def _sync(
    study: Study, recruiters: Recruiters, batches: list[Batch], report: SyncReport, *, top_up: bool
) -> SyncReport:
    with reconciled(study, recruiters, batches, report, refills=top_up) as reconcilers:
        if top_up:
            add_or_close(study, [reconciler for reconciler in reconcilers if reconciler.market], report)
    report.attention = attention_in(study, batches)
    report.notices += unexplained_in(study, batches)
    if report.kind == "live":
        report.notices += _underpaying(study, report.currency)
    return report


def watch(
    study: Study,
    recruiters: Recruiters,
    *,
    kind: Kind | None = None,
    batch_id: int | None = None,
    top_up: bool = False,
    every_s: float = 60,
) -> Iterator[SyncReport]:
    """Syncs again and again, taking up edits to study.toml, until nothing is on offer and nobody works."""
    searched = False
    while True:
        try:
            study.refresh()
            faults = []
        except UserError as error:
            faults = [str(error)]
        batches, report = batches_to_sync(study, recruiters, kind, batch_id, search=not searched)
        searched = not report.errors
        report = _sync(study, recruiters, batches, report, top_up=top_up and not faults)
        report.errors += faults
        yield report
        if report.done and not faults:
            return
        time.sleep(every_s)


def batches_to_sync(
    study: Study, recruiters: Recruiters, kind: Kind | None, batch_id: int | None, *, search: bool = True
) -> tuple[list[Batch], SyncReport]:
    """The chosen batches, with any that only a marketplace knew, and the report so far."""
    found = discover(study, recruiters, kind=kind, batch_id=batch_id) if search else Discovery()
    report = SyncReport(done=not found.errors, notices=found.notices, errors=found.errors)
    return chosen_batches(study, kind, batch_id), report


@contextmanager
def reconciled(
    study: Study, recruiters: Recruiters, batches: list[Batch], report: SyncReport, *, refills: bool = False
) -> Iterator[list[Reconciler]]:
    """Holds the `payments` turn, and yields a reconciler for each batch that could be read."""
    reconcilers = []
    with turn(study, "payments"), ExitStack() as markets:
        for batch in batches:
            report.kind, report.currency = batch.kind, batch.terms.currency
            with report.collecting(batch):
                market = markets.enter_context(market_of(study, recruiters, batch))
                reconciler = Reconciler(study, reread(study, batch), market)
                reconciler.reconcile()
                reconcilers.append(reconciler)
                report.batches += 1
                report.sessions += reconciler.sessions
                report.submissions += len(reconciler.submissions)
        for reconciler in reconcilers:
            with report.collecting(reconciler.batch):
                _mind_offer(study, reconciler, report, refills=refills)
                report.done &= _is_done(study, reconciler)
        yield reconcilers


def attention_in(study: Study, batches: list[Batch]) -> list[Attention]:
    ids = {batch.id for batch in batches}
    with study.database.read() as tx:
        return (
            [each for each in needing_attention(tx, batches[0].kind) if each.batch_id in ids] if ids else []
        )


def unexplained_in(study: Study, batches: list[Batch]) -> list[str]:
    with study.database.read() as tx:
        payments = [
            p for b in batches for p in find_payments(tx, batch_id=b.id) if p.purpose == "unexplained"
        ]
    if not payments:
        return []
    total = format_money(sum(each.amount_cents for each in payments), batches[0].terms.currency)
    return [
        f"The recruiter has paid {total} to {people(len(payments))} that this ledger did "
        "not send. It counts as spent, and `ledger` lists it as unexplained."
    ]


def _underpaying(study: Study, currency: str) -> list[str]:
    with study.database.read() as tx:
        hourly = hourly_pay(tx, "live")
    if (
        not hourly
        or hourly.sessions < LEAST_TIMED
        or not 0 < hourly.base_cents < study.settings.pay.min_hourly_cents
    ):
        return []
    return [
        f"Sessions take {hourly.median_minutes:.0f} minutes, so base pay comes to "
        f"{format_money(hourly.base_cents, currency)} an hour, under pay.min_hourly_cents. "
        "Stop, and launch again with more pay or fewer trials."
    ]


def _mind_offer(study: Study, reconciler: Reconciler, report: SyncReport, *, refills: bool) -> None:
    batch, market, offer = reconciler.batch, reconciler.market, reconciler.offer
    if not market or not offer:
        return
    if batch.status == "closed":
        if offer.on_offer or not batch.is_withdrawn:
            withdraw(study, batch, market)
        else:
            with study.database.write() as tx:
                release_places(study, tx, batch, offer)
            if not offer.working:
                market.finish()
        return
    batch = reconciler.batch = reread(study, batch)
    if offer.ended:
        report.notices += close_if_ended(reconciler)
    elif batch.status == "open" and _keep_to_budget(study, reconciler, report):
        if offer.places < batch.places:
            report.notices.append(f"Batch {batch.id} is not fully published. `extend` goes on with it.")
        elif reconciler.offer and reconciler.offer.paused and refills and not reconciler.offer.withheld:
            report.notices.append(f"Batch {batch.id} is paused or has expired, so only `extend` adds places.")
        elif reconciler.offer and reconciler.offer.withheld and not (refills and offer.stalled):
            report.notices.append(
                f"Batch {batch.id} has free places that are not on offer. `extend` offers them again; "
                "`stop` frees their budget."
            )


def _keep_to_budget(study: Study, reconciler: Reconciler, report: SyncReport) -> bool:
    """Says whether all the batch's free places fit. If they do not, it offers fewer or none."""
    batch, market, setting = reconciler.batch, reconciler.market, budget_setting(reconciler.batch.kind)
    assert market and reconciler.offer
    limit = limit_offer(study, batch.id, market) if batch.can_be_limited else 0
    if batch.can_be_limited and limit != batch.details.get("limit"):
        reconciler.offer = market.offer()
    with study.database.read() as tx:
        if limit is None or money(tx, study.settings.pay, batch.kind).left_cents >= 0:
            return True
    if limit or (batch.can_be_limited and reconciler.offer.working):  # who costs less than feared makes room
        report.notices.append(
            f"Batch {batch.id} has more free places than {setting} pays for, so only some are given out."
        )
    else:
        close(study, batch, market, "the budget is used up")
        report.notices.append(f"Batch {batch.id} was stopped: its free places no longer fit {setting}.")
    return False


def _is_done(study: Study, reconciler: Reconciler) -> bool:
    batch = reread(study, reconciler.batch)
    with study.database.read() as tx:
        if under_way(tx, batch.id):
            return False
        if not reconciler.offer:
            return batch.status != "open" or places_taken(tx, batch.id) >= batch.places
    return not reconciler.offer.working and (batch.is_withdrawn or not reconciler.offer.on_offer)
