"""Reconciles batches with their recruiters, and keeps what is on offer in step with need and budget."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from attention_mnist.core.coverage import sessions_needed
from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.books import Books
from attention_mnist.core.fieldwork.launching import publish, raise_places
from attention_mnist.core.fieldwork.markets import Recruiters, chosen_batches, market_of, reread, turn
from attention_mnist.core.fieldwork.planning import MAX_PLACES
from attention_mnist.core.fieldwork.stopping import close, is_withdrawn, release_places, withdraw
from attention_mnist.core.health import require_served_at
from attention_mnist.core.recruiting.attention import Attention, needing_attention
from attention_mnist.core.recruiting.batches import Batch, Kind, places_taken
from attention_mnist.core.recruiting.budget import affordable_places, budget_setting, money
from attention_mnist.core.recruiting.fees import fees_of, place_cents
from attention_mnist.core.recruiting.hourly import hourly_pay
from attention_mnist.core.recruiting.owed import format_money
from attention_mnist.core.study import Study

LEAST_TIMED = 5  # sessions, before their median time is worth a warning


@dataclass
class SyncReport:
    kind: Kind | None = None
    currency: str = ""
    batches: int = 0
    sessions: int = 0
    submissions: int = 0
    places_added: int = 0
    done: bool = True  # nothing is on offer and nobody is working
    attention: list[Attention] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @contextmanager
    def collecting(self, batch: Batch) -> Iterator[None]:
        """One marketplace's trouble must not keep another's participants waiting."""
        try:
            yield
        except UserError as error:
            self.errors.append(f"Batch {batch.id} ({batch.recruiter}): {error}")
            self.done = False


def sync(
    study: Study,
    recruiters: Recruiters,
    *,
    kind: Kind | None = None,
    batch_id: int | None = None,
    top_up: bool = False,
) -> SyncReport:
    """Pays nobody. With `top_up` it adds places while stimuli lack responses, and stops when none do."""
    report = SyncReport()
    batches = chosen_batches(study, kind, batch_id)
    with reconciled(study, recruiters, batches, report) as shelf:
        if top_up:
            _top_up(study, [books for books in shelf if books.market], report)
    report.attention = attention_in(study, batches)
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
    while True:
        try:
            study.refresh()
            faults = []
        except UserError as error:
            faults = [str(error)]
        report = sync(study, recruiters, kind=kind, batch_id=batch_id, top_up=top_up and not faults)
        report.errors += faults
        yield report
        if report.done and not faults:
            return
        time.sleep(every_s)


@contextmanager
def reconciled(
    study: Study, recruiters: Recruiters, batches: list[Batch], report: SyncReport
) -> Iterator[list[Books]]:
    """Holds the `payments` turn, and yields the books of each batch that could be read."""
    shelf = []
    with turn(study, "payments"), ExitStack() as markets:
        for batch in batches:
            report.kind, report.currency = batch.kind, batch.terms.currency
            with report.collecting(batch):
                market = markets.enter_context(market_of(study, recruiters, batch))
                books = Books(study, reread(study, batch), market)
                books.reconcile()
                shelf.append(books)
                report.batches += 1
                report.sessions += books.sessions
                report.submissions += len(books.submissions)
        for books in shelf:
            with report.collecting(books.batch):
                _mind_offer(study, books, report)
                report.done &= _is_done(study, books)
        yield shelf


def attention_in(study: Study, batches: list[Batch]) -> list[Attention]:
    ids = {batch.id for batch in batches}
    with study.database.read() as tx:
        return (
            [each for each in needing_attention(tx, batches[0].kind) if each.batch_id in ids] if ids else []
        )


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


def _mind_offer(study: Study, books: Books, report: SyncReport) -> None:
    batch, market, offer = books.batch, books.market, books.offer
    if not market or not offer:
        return
    if batch.status == "closed":
        if offer.on_offer or not is_withdrawn(batch):
            withdraw(study, batch, market)
        else:
            with study.database.write() as tx:
                release_places(study, tx, batch, offer)
            if not offer.working:
                market.finish()
        return
    with study.database.write() as tx:  # what was done on the marketplace's own site counts too
        tx.lock("budget")
        tx.run("UPDATE batches SET places = :n WHERE id = :id AND places < :n", id=batch.id, n=offer.places)
        if offer.on_offer:
            tx.run("UPDATE batches SET status = 'open' WHERE id = :id AND status = 'draft'", id=batch.id)
        over = money(tx, study.settings.pay, batch.kind).left_cents < 0
    if over:
        close(study, batch, market, "the budget is used up")
        report.notices.append(
            f"Batch {batch.id} was stopped: its free places no longer fit {budget_setting(batch.kind)}."
        )
    elif offer.places < batch.places and batch.status == "open":
        report.notices.append(f"Batch {batch.id} is not fully published. `extend` goes on with it.")
    elif offer.withheld and batch.status == "open":
        report.notices.append(
            f"Batch {batch.id} has free places that are not on offer. `extend` offers them again; "
            "`stop` frees their budget."
        )


def _is_done(study: Study, books: Books) -> bool:
    batch = reread(study, books.batch)
    with study.database.read() as tx:
        if tx.value("SELECT count(*) FROM sessions WHERE batch_id = :id AND outcome IS NULL", id=batch.id):
            return False
        if not books.offer:
            return batch.status != "open" or places_taken(tx, batch.id) >= batch.places
    return not books.offer.working and (is_withdrawn(batch) or not books.offer.on_offer)


def _top_up(study: Study, shelf: list[Books], report: SyncReport) -> None:
    for books in shelf:
        books.batch = reread(study, books.batch)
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
    """Places that have yet to bring a session, as has one that is accepted but not consented to."""
    assert books.offer
    filled = sum(
        claim.status in ("submitted", "approved", "rejected")
        or (
            claim.session_id is not None
            and claim.status in ("missing", "working")
            and not claim.excluded_reason
        )
        for claim in books.read()[0]
    )
    return books.batch.places - min(filled, books.offer.taken)


def _add_places(study: Study, books: Books, wanted: int, report: SyncReport) -> int:
    batch, market, offer = books.batch, books.market, books.offer
    assert market and offer
    idle = bool(offer.withheld) and not offer.on_offer
    if not offer.on_offer and not idle and offer.places == batch.places:
        wanted = max(wanted, 1)  # only a rise restarts a study that has filled, and frees its returned places
    if wanted <= 0 and not idle and offer.places >= batch.places:
        return 0
    require_served_at(study, batch.details["public_url"])
    with turn(study, "offers"):
        if idle:  # refills returned places; a pause, a stop or an expiry is the researcher's to undo
            with study.database.write() as tx:
                batch = raise_places(study, tx, batch, batch.places)
            market.publish(offer.places)
            if not market.offer().on_offer:
                return 0
        with study.database.write() as tx:
            tx.lock("budget")
            funds = money(tx, study.settings.pay, batch.kind)
            wanted = min(max(wanted, 0), MAX_PLACES - batch.places)
            adding = affordable_places(funds, place_cents(batch.terms, fees_of(batch)), wanted)
            batch = raise_places(study, tx, batch, batch.places + adding)
        if adding < wanted:
            report.notices.append(
                f"{wanted - adding} more places are needed than {budget_setting(batch.kind)} allows for now."
            )
        if idle or offer.places < batch.places:
            publish(study, batch, market)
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
