"""Sets the marketplace's books against what the sessions earned and what our ledger says."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from attention_mnist.core.fieldwork import ledger_rows
from attention_mnist.core.recruiting.batches import Batch, Terms
from attention_mnist.core.store.episodes import read_progress
from attention_mnist.core.store.exam_answers import judged_answers, questions_in
from attention_mnist.core.store.people import Person, find_people
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import TrialRow, trial_row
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
    terms, earned = batch.terms, Counter[str]()
    with study.database.read() as tx:
        for person in find_people(tx, batch_id=batch.id):
            who = person.worker_id or person.completion_code
            points, finished = _work(study, tx, terms, person)
            if (market and not market.history(who)) or (
                person.outcome in (None, "vanished") and not finished
            ):
                continue
            in_full = person.outcome in ("finished", "ended_by_us")
            share = 1 if in_full else Fraction(max(finished, 1), terms.trials_per_session)
            bonus = points * Fraction(str(terms.bonus_cents_per_point))
            earned[who] += math.ceil(share * terms.base_pay_cents) + math.ceil(bonus)
    return +earned


def _work(study: Study, tx: Transaction, terms: Terms, person: Person) -> tuple[Fraction, int]:
    """A session's points, and how many trials it finished."""
    points, finished = Fraction(0), 0
    for number in range(1, person.trials_done + 2):
        if person.outcome and (trial := trial_row(tx, person.session_id, number)):
            if terms.task == "exam":
                scene = questions_in(study.stored_set(tx, trial.set_id), trial.stimulus)
                given = judged_answers(tx, trial.id, scene)
                earned, touched = Fraction(min(sum(given), terms.largest_score)), bool(given)
            else:
                earned, touched = _click_work(tx, trial)
            points += earned
            finished += touched and trial.status in ("complete", "timed_out")
    return points, finished


def _click_work(tx: Transaction, trial: TrialRow) -> tuple[Fraction, bool]:
    """Its points, and whether anything was done in it."""
    rules, progress = Rules.from_json(trial.rules), read_progress(tx, trial.id)
    choices = list(progress.choices)
    if trial.status == "complete":  # the episodes that it was spared score as its last choice
        choices += choices[-1:] * (rules.episodes - len(choices))
    points = sum((_points(rules, choice, trial.label) for choice in choices), Fraction(0))
    return points, bool(choices if rules.has_right_answer else progress.clicks)


def _points(rules: Rules, classes: Sequence[str], label: str) -> Fraction:
    if label not in classes:
        return Fraction(0)
    if rules.scoring == "share":
        return Fraction(1, len(classes))
    return max(1 - Fraction(str(rules.extra_class_cost)) * (len(classes) - 1), Fraction(0))
