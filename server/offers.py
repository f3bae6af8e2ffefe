"""Has a marketplace's offer follow the budget as sessions start and end, without waiting for a `sync`."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache

from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.budget import wanted_limit
from attention_mnist.core.recruiting.batches import Batch, list_batches
from attention_mnist.core.sessions.states import Recruiters
from attention_mnist.core.store.batches import under_way
from attention_mnist.core.study import Study

# After these, a place has been taken, refused or is about to be given back.
OFFER_PATHS = frozenset(
    f"/api/{name}" for name in ("consent", "go-on", "stop", "withdraw", "check", "questionnaire")
)
_LONGEST_WAIT_S = 2  # for a participant; the marketplace is told all the same

log = logging.getLogger("attention_mnist")


class Offers:
    def __init__(self, study: Study, recruiters: Recruiters) -> None:
        self._study, self._recruiters = study, recruiters
        self._thread = ThreadPoolExecutor(1, "offers")
        self._queued: Future[None] | None = None

    def follow_budget(self, *, someone_came: bool = False, wait_s: float = _LONGEST_WAIT_S) -> None:
        if not self._outdated(someone_came):
            return
        if (queued := self._queued) is None or queued.running() or queued.done():
            queued = self._queued = self._thread.submit(self._limit, someone_came)
        wait([queued], wait_s)

    def _outdated(self, someone_came: bool) -> list[Batch]:
        """Someone who comes through a paused offer may mean that the marketplace has restarted it."""
        with self._study.database.read() as tx:
            limits = [
                (batch, wanted_limit(tx, self._study.settings.pay, batch))
                for batch in list_batches(tx)
                if batch.can_be_limited
                and (batch.status == "open" or (someone_came and under_way(tx, batch.id)))
            ]
        return [b for b, limit in limits if limit != b.details.get("limit") or (someone_came and limit == 0)]

    def _limit(self, someone_came: bool) -> None:
        from attention_mnist.core.fieldwork.markets import market_of
        from attention_mnist.core.fieldwork.offer_limit import limit_offer

        try:
            for batch in self._outdated(someone_came):
                with market_of(self._study, self._recruiters, batch) as market:
                    assert market
                    limit_offer(self._study, batch.id, market)
        except UserError as error:
            _warn_once(str(error))


@lru_cache(maxsize=1)
def _warn_once(problem: str) -> None:
    log.warning("Places that the budget cannot pay for may still be on offer. %s", problem)
