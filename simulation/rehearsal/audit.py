"""Sets the marketplace's books against what the sessions earned and what our ledger says."""

from collections import Counter
from dataclasses import dataclass

from attention_mnist.core.fieldwork import ledger_rows
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.owed import owed
from attention_mnist.core.study import Study
from attention_mnist.simulation.marketplaces.books import Books
from attention_mnist.simulation.marketplaces.marketplace import Marketplace


@dataclass(frozen=True)
class Audit:
    owed_cents: int  # these three are from our ledger
    unconfirmed: int  # payments
    unconfirmed_cents: int
    paid_cents: int  # the rest are from the marketplace's books
    fees_cents: int
    paid_twice: int  # these three count people
    overpaid: int
    forgotten: int  # underpaid by more than is listed as unconfirmed


def audit(study: Study, batch: Batch, books: Books, market: Marketplace | None) -> Audit:
    rows = [row for row in ledger_rows(study, batch_id=batch.id, with_ids=True) if row["state"] != "waived"]
    doubtful = [row for row in rows if row["state"] == "unconfirmed"]
    listed: Counter[str] = Counter()
    for row in doubtful:
        listed[row["worker_id"] or row["completion_code"]] += row["amount_cents"]
    earned, received = earnings(study, batch, market), books.cents_by_worker()
    return Audit(
        owed_cents=sum(row["amount_cents"] for row in rows),
        unconfirmed=len(doubtful),
        unconfirmed_cents=listed.total(),
        paid_cents=books.paid_cents,
        fees_cents=books.fees_cents,
        paid_twice=books.paid_twice,
        overpaid=len(received - earned),
        forgotten=len(earned - received - listed),
    )


def earnings(study: Study, batch: Batch, market: Marketplace | None) -> Counter[str]:
    """Cents by worker or else completion code, worked out without the ledger. Forgers earn nothing."""
    with study.database.read() as tx:
        sessions = tx.tuples(
            "SELECT coalesce(worker_id, completion_code), outcome, trials_done, score FROM sessions s"
            " LEFT JOIN identities ON session_id = s.id WHERE batch_id = :id AND outcome IS NOT NULL",
            id=batch.id,
        )
    earned: Counter[str] = Counter()
    for person, outcome, trials_done, score in sessions:
        if not market or market.history(person):
            earned[person] += sum(
                owed(
                    batch.terms,
                    outcome,
                    trials_done=trials_done,
                    trials_finished=0 if outcome == "vanished" else trials_done,
                    score=score,
                )
            )
    return +earned
