"""Keeps a marketplace from giving out places that the budget cannot pay for."""

from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.payments.budget import wanted_limit
from attention_mnist.core.recruiting.batches import get_batch
from attention_mnist.core.recruiting.marketplace import Marketplace
from attention_mnist.core.store.batches import update_details
from attention_mnist.core.study import Study


def limit_offer(study: Study, batch_id: int, market: Marketplace) -> int | None:
    """Returns how many people may now be at work at once, or None if there is no limit."""
    with turn(study, "offers"):
        with study.database.read() as tx:
            batch = get_batch(tx, batch_id)
            limit = wanted_limit(tx, study.settings.pay, batch)
        # A pause is looked at again, since a return can restart a study.
        if limit == 0 or limit != batch.details.get("limit"):
            market.limit(limit)
            with study.database.write() as tx:
                update_details(tx, batch.id, limit=limit)
    return limit
