"""Counts all that marketplaces have published and paid, before the budget is asked for new places."""

from dataclasses import dataclass, field

from attention_mnist.core.fieldwork.lost_batches import Source, discover, search
from attention_mnist.core.fieldwork.markets import Recruiters, chosen_batches, market_of
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.stopping import close_if_ended
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.marketplace import MarketplaceError
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.study import Study


@dataclass
class CaughtUp:
    notices: list[str] = field(default_factory=list)
    unknowns: list[str] = field(default_factory=list)  # why spending may be higher than we can see


def catch_up(
    study: Study, recruiters: Recruiters, kind: Kind, target: Source | None, *, alone: bool
) -> CaughtUp:
    """The target, where the places are to go, must answer. With `alone`, no other account is asked."""
    result = CaughtUp(search(study, recruiters, target) if target else [])
    troubles = result.unknowns if kind == "live" else result.notices  # a stand-in may be long gone
    if not alone:
        found = discover(study, recruiters, kind=kind, skipping=target)
        result.notices += found.notices
        troubles += found.errors
    with turn(study, "payments"):
        for batch in chosen_batches(study, kind):
            if not batch.on_marketplace or (alone and Source.of(batch) != target):
                continue
            try:
                _count(study, recruiters, batch, result)
            except MarketplaceError as error:
                if Source.of(batch) == target:
                    raise
                if not batch.is_withdrawn:
                    troubles.append(f"What batch {batch.id} has cost is not known. {error}")
    return result


def _count(study: Study, recruiters: Recruiters, batch: Batch, result: CaughtUp) -> None:
    with market_of(study, recruiters, batch) as market:
        reconciler = Reconciler(study, batch, market)
        reconciler.reconcile()
        result.notices += close_if_ended(reconciler)
        result.unknowns += filter(None, [reconciler.lagging()])
