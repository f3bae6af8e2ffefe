"""Takes work off offer, and believes it only on reading it back."""

from contextlib import suppress
from dataclasses import dataclass

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.lost_batches import discover
from attention_mnist.core.fieldwork.markets import Recruiters, chosen_batches, market_of, reread
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.oversight import end_batch_sessions
from attention_mnist.core.payments.claims import claim_sessions, claim_submissions
from attention_mnist.core.payments.policy import LAPSED
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.marketplace import RECORDS_LAG_S, Marketplace, MarketplaceError, Offer
from attention_mnist.core.store.batches import Kind, under_way, update_batch, update_details
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study


@dataclass(frozen=True)
class Stopped:
    batch_id: int
    recruiter: str
    working: int  # people who can still finish, so long as the server stays up


def stop(
    study: Study,
    recruiters: Recruiters,
    *,
    kind: Kind | None = None,
    batch_id: int | None = None,
    pause: bool = False,
    end_sessions: bool = False,
    give_up: bool = False,
) -> list[Stopped]:
    """Closes batches. With `pause` they stay open and keep their budget, until `extend` resumes them.

    `give_up` is for one batch whose marketplace is gone for good: it is never asked about that batch again.
    """
    if give_up:
        return [_give_up(study, recruiters, batch_id)]
    failures = discover(study, recruiters, kind=kind, batch_id=batch_id).errors
    batches = chosen_batches(study, kind, batch_id)
    if pause and batch_id is not None and not all(batch.on_marketplace for batch in batches):
        raise UserError("Only a marketplace's offer can be paused. Stop a link, and launch another later.")
    stopped = []
    for batch in batches:
        if pause and not (batch.on_marketplace and batch.status == "open"):
            continue
        if batch_id is None and batch.is_withdrawn and not (end_sessions and _under_way(study, batch)):
            continue
        _note_stop(study, batch, pause=pause, end_sessions=end_sessions)
        try:
            with market_of(study, recruiters, batch) as market:
                working = withdraw(study, batch, market).working if market else 0
        except MarketplaceError as error:
            failures.append(f"Batch {batch.id} MAY STILL BE ON OFFER with {batch.recruiter}: {error}")
        else:
            stopped.append(Stopped(batch.id, batch.recruiter, max(working, _under_way(study, batch))))
    if failures:
        advice = "Keep the server up and run `stop` again, or withdraw it on the recruiter's site. "
        advice += "If the marketplace is gone for good, `stop --batch N --give-up` ends the batch here."
        raise MarketplaceError("\n".join([*failures, advice]))
    return stopped


def _give_up(study: Study, recruiters: Recruiters, batch_id: int | None) -> Stopped:
    batches = chosen_batches(study, batch_id=batch_id) if batch_id else []
    if not batches or not batches[0].on_marketplace:
        raise UserError("To give up, name with --batch a marketplace's batch that is not over already.")
    with suppress(MarketplaceError):  # if it still answers, nothing may be left on offer
        stop(study, recruiters, batch_id=batch_id, end_sessions=True)
    with study.database.write() as tx:
        update_details(tx, batches[0].id, given_up=True, unseen=0)
        log_action(tx, "give up", f"batch {batch_id}")
    return Stopped(batches[0].id, batches[0].recruiter, 0)


def close(study: Study, batch: Batch, market: Marketplace, reason: str) -> None:
    _note_stop(study, batch, reason=reason)
    withdraw(study, batch, market)


def close_if_ended(reconciler: Reconciler) -> list[str]:
    """Stopping a study on the marketplace's own site is final. Returns a line about it, if that was done."""
    batch = reconciler.batch
    if not (reconciler.market and reconciler.offer and reconciler.offer.ended) or batch.status == "closed":
        return []
    close(reconciler.study, batch, reconciler.market, "it was stopped elsewhere")
    return [f"Batch {batch.id} was stopped on the recruiter's site or from a copy, so it is closed here too."]


def withdraw(study: Study, batch: Batch, market: Marketplace) -> Offer:
    with turn(study, "offers"):
        were_free = market.withdraw()
        offer = market.offer()
        if offer.on_offer:
            raise MarketplaceError("It still shows as open after being withdrawn.")
        batch = reread(study, batch)
        if batch.status == "closed":
            with study.database.write() as tx:
                claim_sessions(tx, batch)
                claim_submissions(tx, batch, offer.submissions)
                release_places(study, tx, batch, offer, were_free)
            if not offer.working:
                market.finish()
    return offer


def release_places(study: Study, tx: Transaction, batch: Batch, offer: Offer, were_free: int = 0) -> None:
    """Frees a withdrawn batch's budget, but for places whose takers are not listed yet."""
    details = batch.details
    withdrawn_at_s = details.get("withdrawn_at_s", study.clock())
    most_taken = details.get("most_taken", offer.places - were_free + offer.working)
    unseen = min(offer.taken, most_taken) - sum(each.status not in LAPSED for each in offer.submissions)
    if study.clock() > withdrawn_at_s + details["allowed_s"] + RECORDS_LAG_S:
        unseen = 0
    update_details(tx, batch.id, unseen=max(unseen, 0), most_taken=most_taken, withdrawn_at_s=withdrawn_at_s)


def _note_stop(
    study: Study, batch: Batch, *, pause: bool = False, end_sessions: bool = False, reason: str = ""
) -> None:
    with study.database.write() as tx:
        if pause:
            update_details(tx, batch.id, paused=True)
        else:
            update_batch(tx, batch.id, status="closed")
        log_action(tx, "pause" if pause else "stop", f"batch {batch.id}", reason)
    if end_sessions:
        end_batch_sessions(study, batch.id)


def _under_way(study: Study, batch: Batch) -> int:
    with study.database.read() as tx:
        return under_way(tx, batch.id)
