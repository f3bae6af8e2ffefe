"""The batch that researchers themselves take part in."""

from attention_mnist.core.recruiting.batches import Batch, list_batches
from attention_mnist.core.store.batches import update_batch
from attention_mnist.core.study import Study

_PLACES = 1_000_000


def pilot_batch(study: Study, *, whole_session: bool = False) -> Batch:
    """The last one if the terms are the same, so that its link still works after a restart."""
    with study.database.write() as tx:
        pilots = [batch for batch in list_batches(tx) if batch.kind == "pilot" and batch.status == "open"]
        for outdated in (batch for batch in pilots if batch.terms != study.terms):
            update_batch(tx, outdated.id, status="closed")
    for batch in pilots:
        if batch.terms == study.terms and batch.trials_only != whole_session:
            return batch
    return study.open_batch("pilot", _PLACES, trials_only=not whole_session)
