"""Sets the marketplace's books against what the sessions earned and what our ledger says."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction

from attention_mnist.core.fieldwork import ledger_rows
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules
from attention_mnist.simulation.marketplaces.books import Books
from attention_mnist.simulation.marketplaces.marketplace import Marketplace


@dataclass(frozen=True)
class Audit:
    owed_cents: int  # these four are from our ledger
    spent_cents: int  # with fees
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
        spent_cents=sum(row["amount_cents"] + row["fee_cents"] for row in rows if row["state"] == "paid"),
        unconfirmed=len(doubtful),
        unconfirmed_cents=listed.total(),
        paid_cents=books.paid_cents,
        fees_cents=books.fees_cents,
        paid_twice=books.paid_twice,
        overpaid=len(received - earned),
        forgotten=len(earned - received - listed),
    )


def earnings(study: Study, batch: Batch, market: Marketplace | None) -> Counter[str]:
    """Cents by worker or else completion code. Forgers earn nothing.

    It works from the stored choices in exact fractions, and shares no sum with the code that pays.
    """
    with study.database.read() as tx:
        sessions = tx.tuples(
            "SELECT s.id, coalesce(worker_id, completion_code), outcome FROM sessions s"
            " LEFT JOIN identities ON session_id = s.id WHERE batch_id = :id AND outcome IS NOT NULL",
            id=batch.id,
        )
        choices = tx.tuples(
            "SELECT t.session_id, t.number, t.status, t.label, c.classes FROM sessions s"
            " JOIN trials t ON t.session_id = s.id JOIN choices c ON c.trial_id = t.id"
            " WHERE s.batch_id = :id AND t.number > 0",
            id=batch.id,
        )
    terms = batch.terms
    points: defaultdict[int, Fraction] = defaultdict(Fraction)
    finished = defaultdict(set)
    for session_id, number, status, label, classes in choices:
        points[session_id] += _points(Rules.from_json(terms.rules), classes.split("|"), label)
        if status in ("complete", "timed_out"):
            finished[session_id].add(number)
    earned: Counter[str] = Counter()
    for session_id, person, outcome in sessions:
        trials = len(finished[session_id])
        if (market and not market.history(person)) or (outcome == "vanished" and not trials):
            continue
        in_full = outcome in ("finished", "ended_by_us")
        share = 1 if in_full else Fraction(max(trials, 1), terms.trials_per_session)
        bonus = points[session_id] * Fraction(str(terms.bonus_cents_per_point))
        earned[person] += math.ceil(share * terms.base_pay_cents) + math.ceil(bonus)
    return +earned


def _points(rules: Rules, classes: list[str], label: str) -> Fraction:
    if label not in classes:
        return Fraction(0)
    if rules.scoring == "share":
        return Fraction(1, len(classes))
    return max(1 - Fraction(str(rules.extra_class_cost)) * (len(classes) - 1), Fraction(0))
