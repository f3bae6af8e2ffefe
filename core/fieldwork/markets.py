"""Chooses the batches that a command acts on, and connects to their marketplaces."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Protocol, runtime_checkable

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch, get_batch, list_batches
from attention_mnist.core.recruiting.marketplace import Account, Endpoint, Marketplace, Published, Quote
from attention_mnist.core.recruiting.recruiter import Recruiter
from attention_mnist.core.store.batches import PAID_KINDS, Kind
from attention_mnist.core.study import Study

Recruiters = Mapping[str, Recruiter]
Progress = Callable[[int, int], None]


@runtime_checkable
class MarketRecruiter(Protocol):
    title: str
    production: Endpoint
    sandbox: Endpoint | None
    probe: Mapping[str, str] | None  # a made-up arrival that the server can refuse only by asking the API

    def configured(self, study: Study) -> Endpoint | None:
        """The endpoint that the researcher has set, if any."""

    def quote(self, study: Study, account: Account) -> Quote:
        """Checks the credentials, and changes nothing."""

    def likely_in_use(self) -> bool:
        """Whether this environment's credentials suggest that the real marketplace is used from here."""

    def published(self, study: Study, account: Account) -> list[Published]:
        """Every batch of this study that the account has published, whether the database knows it or not."""

    def market(self, study: Study, batch: Batch) -> Marketplace: ...


def account_at(source: MarketRecruiter, endpoint: Endpoint) -> tuple[Account, Kind]:
    pretend = endpoint.is_stand_in or bool(source.sandbox and source.sandbox.api_url == endpoint.api_url)
    account = Account(endpoint.api_url, endpoint.site_url, stand_in=endpoint.is_stand_in)
    return account, "rehearsal" if pretend else "live"


@contextmanager
def market_of(study: Study, recruiters: Recruiters, batch: Batch) -> Iterator[Marketplace | None]:
    if not batch.on_marketplace:
        yield None
        return
    recruiter = recruiters[batch.recruiter]
    assert isinstance(recruiter, MarketRecruiter)
    with closing(recruiter.market(study, batch)) as market:
        yield market


def reread(study: Study, batch: Batch) -> Batch:
    with study.database.read() as tx:
        return get_batch(tx, batch.id)


def chosen_batches(study: Study, kind: Kind | None = None, batch_id: int | None = None) -> list[Batch]:
    return [batch for batch in batches_on_record(study, kind, batch_id) if not batch.is_over]


def batches_on_record(study: Study, kind: Kind | None = None, batch_id: int | None = None) -> list[Batch]:
    """Batches of one kind: by default the live ones or, if there are none, the rehearsals."""
    with study.database.read() as tx:
        batches = [batch for batch in list_batches(tx) if batch.kind in PAID_KINDS]
    if batch_id is not None:
        if not (batches := [batch for batch in batches if batch.id == batch_id]):
            raise UserError(f"No live or rehearsal batch has the number {batch_id}. `status` lists them.")
        return batches
    if kind is not None and kind not in PAID_KINDS:
        raise UserError(f"Nobody is recruited or paid in {kind} sessions. Choose live or rehearsal.")
    kind = kind or ("live" if any(batch.kind == "live" for batch in batches) else "rehearsal")
    return [batch for batch in batches if batch.kind == kind]
