"""Plays the researcher, with the calls behind `launch`, `extend`, `sync`, `pay` and `stop`."""

import csv
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

from attention_mnist.core import fieldwork
from attention_mnist.core.fieldwork.payment_lists import LIST_COLUMNS
from attention_mnist.core.fieldwork.plan import Plan
from attention_mnist.core.payments.budget import OverBudget
from attention_mnist.core.payments.problems import Attention
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.marketplace import Endpoint, MarketplaceError
from attention_mnist.core.store.claims import claim_name
from attention_mnist.core.store.people import find_people
from attention_mnist.simulation.marketplaces.books import Books, Payment
from attention_mnist.simulation.rehearsal.payer import Payer
from attention_mnist.simulation.rehearsal.study import RehearsalStudy, recruiters

Result = TypeVar("Result")

_TRIES = 30
_TO_COMPENSATE = ("never_submitted", "stopped_early", "timed_out")
_TO_REJECT = (*_TO_COMPENSATE, "no_data", "submitted_unfinished", "vanished")
_REJECTION = (
    "We hold no finished session for this submission, so it cannot be approved. "
    "If you think that this is a mistake, please write to us."
)


class Researcher:
    batch: Batch

    def __init__(self, study: RehearsalStudy, recruiter: str, stand_in: Endpoint, study_url: str) -> None:
        self._study, self._recruiters = study, recruiters()
        self._recruiter, self._stand_in, self._study_url = recruiter, stand_in, study_url

    def plan(self, places: int) -> Plan:
        plan = fieldwork.plan_launch(
            self._study,
            self._recruiters,
            self._recruiter,
            places=places,
            stand_in=self._stand_in,
            public_url=self._study_url,
        )
        return replace(plan, details=plan.details | {"rehearse": True})

    def launch(self, places: int) -> None:
        self.batch = _persist(lambda: fieldwork.launch(self._study, self._recruiters, self.plan(places)))

    def extend(self, places: int) -> None:
        self.batch = _persist(
            lambda: fieldwork.extend(self._study, self._recruiters, self.batch.id, places=places)
        )

    def sync(self) -> None:
        fieldwork.sync(self._study, self._recruiters, batch_id=self.batch.id)

    def pay(self) -> list[Attention] | None:
        """What is left for a person, apart from unconfirmed payments. None if all is settled."""
        report = fieldwork.pay(self._study, self._recruiters, batch_id=self.batch.id)
        attention = [each for each in report.attention if each.problem != "unconfirmed"]
        return attention if attention or report.errors or report.sending or report.held else None

    def pay_from_list(self, lab_account: Books, payer: Payer | None) -> None:
        """Hands the payment list to the lab, which pays every line, and then records it as paid."""
        if payer:
            payer.run("payment_list", self.batch.id)
        if not (rows := fieldwork.payment_list(self._study, batch_id=self.batch.id).rows):
            return
        for line in csv.DictReader(fieldwork.to_csv(rows, LIST_COLUMNS).splitlines()):
            code, cents = line["completion_code"], int(Decimal(line["total"]) * 100)
            lab_account.payments.append(Payment(code, code, "reward", cents, 0))
        if payer:
            payer.run("record_list_paid", self.batch.id)
        else:
            fieldwork.record_list_paid(self._study, batch_id=self.batch.id)

    def stop(self) -> None:
        _persist(lambda: fieldwork.stop(self._study, self._recruiters, batch_id=self.batch.id))

    def decide(self, attention: list[Attention], complainants: set[str]) -> None:
        """Compensates the workers who write in about unpaid work, and rejects the rest."""
        with self._study.database.read() as tx:
            people = find_people(tx, batch_id=self.batch.id)
        just = {
            claim_name(each.claim_id) for each in people if each.claim_id and each.worker_id in complainants
        }
        owed = [each.claim for each in attention if each.claim in just and each.problem in _TO_COMPENSATE]
        unjust = [each.claim for each in attention if each.claim not in just and each.problem in _TO_REJECT]
        # Whatever fails here is still listed next time.
        with suppress(MarketplaceError):
            if unjust:
                fieldwork.reject(self._study, self._recruiters, *unjust, reason=_REJECTION)
        with suppress(MarketplaceError, OverBudget):
            if owed:
                fieldwork.compensate(self._study, self._recruiters, *owed)


def _persist(command: Callable[[], Result]) -> Result:
    """Runs the same command again, as its error message advises."""
    for _ in range(_TRIES - 1):
        with suppress(MarketplaceError):
            return command()
    return command()
