"""Adds places while stimuli lack responses, and closes a batch once none does."""

from attention_mnist.core.coverage import sessions_needed
from attention_mnist.core.fieldwork.books import Books
from attention_mnist.core.fieldwork.launching import publish, raise_places
from attention_mnist.core.fieldwork.markets import reread, turn
from attention_mnist.core.fieldwork.planning import MAX_PLACES
from attention_mnist.core.fieldwork.stopping import close
from attention_mnist.core.fieldwork.sync_report import SyncReport
from attention_mnist.core.health import require_served_at
from attention_mnist.core.recruiting.budget import affordable_places, budget_setting, money
from attention_mnist.core.recruiting.fees import fees_of, place_cents
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted


def add_or_close(study: Study, shelf: list[Books], report: SyncReport) -> None:
    for books in shelf:
        books.batch = reread(study, books.batch)
    lags: list[str] = []
    for books in shelf:
        with report.collecting(books.batch):
            lags += filter(None, [books.lagging()])
    if lags:
        report.notices.append(lags[0])
        report.done = False
        return
    shelf = [
        books for books in shelf if books.batch.status == "open" and not books.batch.details.get("paused")
    ]
    if not shelf or report.errors:  # a batch that could not be read may have free places of its own
        return
    with study.database.read() as tx:
        needed = sessions_needed(study, tx, shelf[0].batch.kind)
    wanted = needed - sum(_vacant(books) for books in shelf)
    for books in shelf:
        with report.collecting(books.batch):
            if needed:
                added = _add_places(study, books, wanted, report)
                wanted -= added
                report.places_added += added
            else:
                _close_if_complete(study, books, report)


def _vacant(books: Books) -> int:
    """Places that have yet to bring a session that counts, as has one whose session is unverified."""
    assert books.offer
    filled = sum(
        claim.status in ("submitted", "approved", "rejected")
        or (
            claim.session_id is not None
            and claim.status in ("missing", "working")
            and not (claim.excluded_reason or claim.unproven)
        )
        for claim in books.read()[0]
    )
    return books.batch.places - min(filled, books.offer.taken)


def _add_places(study: Study, books: Books, wanted: int, report: SyncReport) -> int:
    batch, market, offer = books.batch, books.market, books.offer
    assert market and offer
    if offer.withheld and not (offer.on_offer or offer.stalled):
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


def _close_if_complete(study: Study, books: Books, report: SyncReport) -> None:
    """Waits for those at work and those unconfirmed, since any of them may yet leave a gap."""
    assert books.market and books.offer
    with study.database.read() as tx:
        unsettled = tx.value(
            "SELECT count(*) FROM sessions WHERE kind = :kind"
            " AND (outcome IS NULL OR (provisional = 1 AND excluded_reason IS NULL AND trials_done > 0))",
            kind=books.batch.kind,
        )
    if unsettled:
        report.done = False
        return
    close(study, books.batch, books.market, "every stimulus has its target")
    report.notices.append(f"Every stimulus has its target, so batch {books.batch.id} was stopped.")
