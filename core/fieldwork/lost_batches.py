"""Asks marketplaces what this study has published. A restored or copied database may not know it all."""

import logging
import time
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.markets import MarketRecruiter, Recruiters, account_at
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.recruiting.batches import Batch, batch_with_link, create_batch, list_batches
from attention_mnist.core.recruiting.marketplace import Account, Published
from attention_mnist.core.store.backup_facts import restore_time_s
from attention_mnist.core.store.batches import (
    PAID_KINDS,
    Kind,
    list_postings,
    save_posting,
    update_batch,
    update_details,
)
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted

log = logging.getLogger("attention_mnist")


class Source(NamedTuple):
    recruiter: str
    account: Account
    kind: Kind

    @staticmethod
    def of(batch: Batch) -> "Source":
        return Source(batch.recruiter, Account.of(batch), batch.kind)


@dataclass
class Discovery:
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # from marketplaces where something may be on offer


def discover(
    study: Study,
    recruiters: Recruiters,
    *,
    kind: Kind | None = None,
    batch_id: int | None = None,
    skipping: Source | None = None,
) -> Discovery:
    """Searches the accounts of the chosen batches, and any other that this study is set up to use."""
    with study.database.write() as tx:
        batches = [batch for batch in list_batches(tx) if batch.kind in PAID_KINDS]
        restored = restore_time_s(tx, study.clock()) is not None
    kind = kind or ("live" if any(batch.kind == "live" for batch in batches) else None)
    known = [batch for batch in batches if batch.on_marketplace and not batch.is_over]
    if batch_id is not None:
        sources = [Source.of(batch) for batch in known if batch.id == batch_id]
    else:
        sources = [*map(Source.of, known), *_possible_sources(study, recruiters, restored=restored)]
        sources = [source for source in sources if kind in (None, source.kind) and source != skipping]
    in_use, result = {Source.of(batch) for batch in known if not batch.is_withdrawn}, Discovery()
    for source in dict.fromkeys(sources):
        try:
            result.notices += search(study, recruiters, source)
        except UserError as error:
            trouble = f"Could not ask {source.recruiter} what this study has published: {error}"
            if source in in_use:
                result.errors.append(trouble)
            elif restored:
                result.notices.append(trouble)
    return result


def search(study: Study, recruiters: Recruiters, source: Source) -> list[str]:
    """Stores what one account holds and the database lacks. Returns a line about each new batch."""
    recruiter, notices = recruiters[source.recruiter], []
    assert isinstance(recruiter, MarketRecruiter)
    _wait_for_listings(study, source.account)
    with turn(study, "offers"):
        found = recruiter.published(study, source.account)
        with study.database.write() as tx:
            tx.lock("budget")
            for published in found:
                if (batch := batch_with_link(tx, published.link_code)) is None:
                    batch = _adopt(study, tx, source, published)
                    notices.append(
                        f"{recruiter.title} has {counted(batch.places, 'place')} of this study that the "
                        f"database did not know. See batch {batch.id}."
                    )
                if not batch.is_over:
                    _complete(tx, batch, published)
    return notices


def _possible_sources(study: Study, recruiters: Recruiters, *, restored: bool) -> list[Source]:
    sources = []
    for name, recruiter in recruiters.items():
        if not isinstance(recruiter, MarketRecruiter):
            continue
        try:
            endpoint = recruiter.configured(study)
        except UserError:  # no launch could have used it either
            continue
        if endpoint:
            sources.append(Source(name, *account_at(recruiter, endpoint)))
        elif restored and recruiter.likely_in_use():
            real = recruiter.production
            sources.append(Source(name, Account(real.api_url, real.site_url, stand_in=False), "live"))
    return sources


def _wait_for_listings(study: Study, account: Account) -> None:
    """What the replaced database published in its last moments may not be listed yet."""
    with study.database.write() as tx:
        restored_at_s = restore_time_s(tx, study.clock()) or 0
    if (wait_s := min(restored_at_s - study.clock(), 0) + account.listing_lag_s) > 0:
        if wait_s > 2:
            log.warning("This database is a restored one. Waiting %.0f s for the recruiter's lists.", wait_s)
        time.sleep(wait_s)


def _adopt(study: Study, tx: Transaction, source: Source, published: Published) -> Batch:
    """A marketplace knows only the base pay, so the other terms are those of study.toml."""
    for earlier in list_batches(tx, source.kind):  # one had to be stopped before the next was launched
        if earlier.on_marketplace and Source.of(earlier) == source:
            update_batch(tx, earlier.id, status="closed")
    batch = create_batch(
        tx,
        source.kind,
        source.recruiter,
        published.places,
        replace(study.terms, currency=published.currency, base_pay_cents=published.base_pay_cents),
        status="open" if published.is_open else "closed",
        details=asdict(source.account) | {"published": published.places},
        link_code=published.link_code,
    )
    log_action(tx, "found", f"batch {batch.id}", f"{counted(batch.places, 'place')} with {source.recruiter}")
    return batch


def _complete(tx: Transaction, batch: Batch, published: Published) -> None:
    if lacking := {name: value for name, value in published.details.items() if name not in batch.details}:
        update_details(tx, batch.id, **lacking)
    made = {posting.name for posting in list_postings(tx, batch.id, "") if posting.remote_id}
    for posting in published.postings:
        if posting.name not in made:
            save_posting(tx, batch.id, posting)
