"""Opens places. The batch is stored before anything is published, and publishing can be repeated."""

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.launch_plan import batch_under_way, plan_extension
from attention_mnist.core.fieldwork.markets import MarketRecruiter, Recruiters, market_of, reread
from attention_mnist.core.fieldwork.offer_limit import limit_offer
from attention_mnist.core.fieldwork.plan import Plan
from attention_mnist.core.fieldwork.roster_file import Roster
from attention_mnist.core.fieldwork.server_check import check_verifies
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.payments.budget import require_places
from attention_mnist.core.payments.earnings import place_cents
from attention_mnist.core.recruiting.batches import Batch, create_batch, get_batch
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.recruiting.links import Link
from attention_mnist.core.recruiting.marketplace import Marketplace, MarketplaceError
from attention_mnist.core.recruiting.roster import enter
from attention_mnist.core.store.batches import move_status, update_batch, update_details
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted, people


def launch(study: Study, recruiters: Recruiters, plan: Plan, *, draft_only: bool = False) -> Batch:
    """Carries out a plan. With `draft_only` the budget is held, but nothing is offered."""
    if plan.obstacles:
        raise UserError(plan.obstacles[0])
    with turn(study, "offers"):
        with study.database.write() as tx:
            batch = _reserve(study, tx, plan)
            if plan.roster:
                batch = _enter_roster(study, tx, batch, plan.roster)
        try:
            with market_of(study, recruiters, batch) as market:
                if batch.status == "draft":
                    _draft(study, recruiters, batch, market)
                if not draft_only:
                    _open(study, batch, market, resume=plan.resumes)
        except MarketplaceError as error:
            raise type(error)(
                f"{error}\nBatch {batch.id} is not fully published. Run the same command again to go on, "
                "or `stop` to give it up."
            ) from error
    return reread(study, batch)


def extend(study: Study, recruiters: Recruiters, batch_id: int, *, places: int | None = None) -> Batch:
    """Raises a batch's places to a new total, and offers again any that were paused or have expired."""
    return launch(study, recruiters, plan_extension(study, recruiters, batch_id, places=places))


def links_of(recruiters: Recruiters, batch: Batch) -> list[str]:
    """What to hand out. A marketplace needs nothing."""
    source = recruiters[batch.recruiter]
    return source.links(batch, batch.details["public_url"] + batch.path) if isinstance(source, Link) else []


def raise_places(study: Study, tx: Transaction, batch: Batch, places: int) -> Batch:
    tx.lock("budget")
    batch = get_batch(tx, batch.id)
    if batch.status == "closed":
        raise UserError(f"Batch {batch.id} has been stopped meanwhile.")
    if places > batch.places:
        cents = place_cents(batch.terms, fees_of(batch))
        require_places(tx, study.settings.pay, batch.kind, places - batch.places, cents)
        update_batch(tx, batch.id, places=places)
        log_action(tx, "extend", f"batch {batch.id}", counted(places, "place"))
    return get_batch(tx, batch.id)


def publish(study: Study, batch: Batch, market: Marketplace | None) -> None:
    if market:
        market.publish(batch.places)
    with study.database.write() as tx:
        update_details(tx, batch.id, published=batch.places)


def _reserve(study: Study, tx: Transaction, plan: Plan) -> Batch:
    tx.lock("budget")
    if plan.batch and plan.batch.status == "open":
        return raise_places(study, tx, plan.batch, plan.places)
    if batch := batch_under_way(tx, plan.kind, plan.recruiter, plan.details):
        if batch.status == "open" or _is_draft_of(batch, plan):
            return batch
        update_batch(tx, batch.id, status="closed")
        update_details(tx, batch.id, unseen=0)
    require_places(tx, study.settings.pay, plan.kind, plan.places, plan.place_cents)
    batch = create_batch(
        tx, plan.kind, plan.recruiter, plan.places, plan.terms, status="draft", details=plan.details
    )
    log_action(tx, "launch", f"batch {batch.id}", f"{counted(plan.places, 'place')} with {plan.recruiter}")
    return batch


def _enter_roster(study: Study, tx: Transaction, batch: Batch, roster: Roster) -> Batch:
    if not batch.has_roster:
        raise UserError(f"Batch {batch.id} has been opened meanwhile, without a roster.")
    log_action(tx, "roster", f"batch {batch.id}", people(len(roster.members)))
    return raise_places(study, tx, batch, enter(tx, batch, roster.members))


def _is_draft_of(batch: Batch, plan: Plan) -> bool:
    same_details = all(batch.details.get(name) == value for name, value in plan.details.items())
    return same_details and (batch.places, batch.terms) == (plan.places, plan.terms)


def _draft(study: Study, recruiters: Recruiters, batch: Batch, market: Marketplace | None) -> None:
    source = recruiters[batch.recruiter]
    if market and isinstance(source, MarketRecruiter):
        if source.probe and not batch.details["stand_in"]:
            check_verifies(batch, source.title, source.probe)
        market.draft()
        if (percent := fees_of(reread(study, batch)).percent) > fees_of(batch).percent:
            raise UserError(
                f"{source.title} charges {percent:g}% here, not the {fees_of(batch).percent:g}% that it "
                "quoted. Nothing was published. Launch again to see the true cost."
            )


def _open(study: Study, batch: Batch, market: Marketplace | None, *, resume: bool) -> None:
    # Open on our side first: workers come within seconds of the first place going up.
    with study.database.write() as tx:
        if not move_status(tx, batch.id, "open", "draft", "open"):
            raise UserError(f"Batch {batch.id} has been stopped meanwhile.")
        if resume:
            update_details(tx, batch.id, paused=False)
    if batch.details.get("published") != batch.places:
        publish(study, batch, market)
    if resume and market and not (batch.can_be_limited and limit_offer(study, batch.id, market) == 0):
        market.resume()
