"""Adds places while stimuli lack responses, and closes a batch once none does."""

from attention_mnist.core.fieldwork.launch_plan import MAX_PLACES
from attention_mnist.core.fieldwork.launching import publish, raise_places
from attention_mnist.core.fieldwork.markets import reread
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.server_check import require_served_at
from attention_mnist.core.fieldwork.stopping import close
from attention_mnist.core.fieldwork.sync_report import SyncReport
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.payments.budget import affordable_places, budget_setting, money
from attention_mnist.core.payments.earnings import place_cents
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.sessions.coverage import sessions_needed
from attention_mnist.core.store.people import find_people
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted


def add_or_close(study: Study, reconcilers: list[Reconciler], report: SyncReport) -> None:
    for reconciler in reconcilers:
        reconciler.batch = reread(study, reconciler.batch)
    lags: list[str] = []
    for reconciler in reconcilers:
        with report.collecting(reconciler.batch):
            lags += filter(None, [reconciler.lagging()])
    if lags:
        report.notices.append(lags[0])
        report.done = False
        return
    reconcilers = [
        reconciler
        for reconciler in reconcilers
        if reconciler.batch.status == "open" and not reconciler.batch.details.get("paused")
    ]
    if not reconcilers or report.errors:  # a batch that could not be read may have free places of its own
        return
    for rules_key in dict.fromkeys(each.batch.terms.rules_key for each in reconcilers):
        _top_up(study, [each for each in reconcilers if each.batch.terms.rules_key == rules_key], report)


def _top_up(study: Study, reconcilers: list[Reconciler], report: SyncReport) -> None:
    """Batches under the same rules fill the same targets."""
    first = reconcilers[0].batch
    with study.database.read() as tx:
        needed = sessions_needed(study, tx, first.kind, first.terms)
    wanted = needed - sum(_vacant(reconciler) for reconciler in reconcilers)
    for reconciler in reconcilers:
        with report.collecting(reconciler.batch):
            if needed:
                added = _add_places(study, reconciler, wanted, report)
                wanted -= added
                report.places_added += added
            else:
                _close_if_complete(study, reconciler, report)


def _vacant(reconciler: Reconciler) -> int:
    """Places that have yet to bring a session that counts, as has one whose session is unverified."""
    assert reconciler.offer
    filled = sum(
        claim.status in ("submitted", "approved", "rejected")
        or (
            claim.session_id is not None
            and claim.status in ("missing", "working")
            and not (claim.excluded_reason or claim.unproven)
        )
        for claim in reconciler.read()[0]
    )
    return reconciler.batch.places - min(filled, reconciler.offer.taken)


def _add_places(study: Study, reconciler: Reconciler, wanted: int, report: SyncReport) -> int:
    batch, market, offer = reconciler.batch, reconciler.market, reconciler.offer
    assert market and offer
    if offer.paused:
        return 0  # a pause or an expiry is the researcher's to undo
    if wanted <= 0 and not offer.stalled and offer.places >= batch.places:
        return 0
    require_served_at(study, batch.details["public_url"])
    with turn(study, "offers"):
        with study.database.write() as tx:
            tx.lock("budget")
            funds = money(tx, study.settings.pay, batch.kind)
            wanted = min(max(wanted, 0), MAX_PLACES - batch.places)
            adding = affordable_places(funds, place_cents(batch.terms, fees_of(batch)), wanted)
            batch = raise_places(study, tx, batch, batch.places + adding)
        if adding < wanted:
            report.notices.append(
                f"The study needs {counted(wanted - adding, 'more place')} than "
                f"{budget_setting(batch.kind)} allows for now."
            )
        if offer.places < batch.places:
            publish(study, batch, market)
            report.done = False
        if offer.stalled and batch.details.get("limit") != 0:
            market.resume()
            report.done = False
    return adding


def _close_if_complete(study: Study, reconciler: Reconciler, report: SyncReport) -> None:
    """Waits for those at work and those unconfirmed, since any of them may yet leave a gap."""
    assert reconciler.market and reconciler.offer
    with study.database.read() as tx:
        at_work = find_people(tx, kind=reconciler.batch.kind, outcome=None)
        unconfirmed = find_people(tx, kind=reconciler.batch.kind, provisional=1, excluded_reason=None)
    if at_work or any(each.trials_done for each in unconfirmed):
        report.done = False
        return
    close(study, reconciler.batch, reconciler.market, "every stimulus has its target")
    report.notices.append(f"Every stimulus has its target, so batch {reconciler.batch.id} was stopped.")
