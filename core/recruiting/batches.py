"""Batches: places opened with a recruiter, on terms that never change afterwards."""

import json
import secrets
import time
from dataclasses import dataclass, replace
from typing import Any

from attention_mnist.core.recruiting.design import Condition, Design, rules_key
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.questions import fitting_check
from attention_mnist.core.store.batches import (
    BatchRow,
    BatchStatus,
    Kind,
    batch_row,
    batch_row_with_link,
    batch_rows,
    insert_batch,
)
from attention_mnist.core.store.transaction import Transaction


@dataclass(frozen=True)
class Terms:
    trials_per_session: int
    rules: str  # JSON, which only the task reads. With a design, those of its first condition.
    currency: str
    base_pay_cents: int
    bonus_cents_per_point: float
    largest_score: float  # of one trial, in the dearest condition
    task: str = "clicks"  # a name in `task_registry.TASKS`
    questions: str | None = None  # JSON: the check and the questionnaire. None follows study.toml.
    # If false, someone who vanishes is owed nothing, and a trial that timed out untouched is paid for.
    pays_finished_trials: bool = True
    design: Design | None = None

    @property
    def rules_key(self) -> str:
        """Batches with the same one share their coverage and the balance of their groups."""
        return self.design.rules_key if self.design else rules_key(self.task, self.rules)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.design.conditions if self.design else (Condition("", self.rules, self.largest_score),)

    @property
    def groups(self) -> dict[str, list[Condition]]:
        return self.design.groups if self.design else {"": list(self.conditions)}


@dataclass(frozen=True)
class Batch:
    id: int
    kind: Kind
    recruiter: str
    link_code: str
    status: BatchStatus
    places: int
    trials_only: bool
    terms: Terms
    details: dict[str, Any]  # the recruiter's own
    condition: Condition | None = None  # set by `under`

    def under(self, name: str) -> "Batch":
        """The batch as a trial in this condition meets it, which is how tasks and texts get it."""
        if not self.terms.design:
            return self
        condition = self.terms.design.by_name[name]
        return replace(self, terms=replace(self.terms, rules=condition.rules), condition=condition)

    @property
    def possible_groups(self) -> list[list[Condition]]:
        """Under a condition, only the group that has it."""
        groups = self.terms.groups.values()
        return [group for group in groups if not self.condition or self.condition in group]

    @property
    def path(self) -> str:
        """Where participants arrive, below the server's address."""
        return f"/join/{self.link_code}"

    @property
    def on_marketplace(self) -> bool:
        """Whether a marketplace hands out the places and moves the money. If not, the researcher pays."""
        return "api_url" in self.details

    @property
    def has_roster(self) -> bool:
        """Whether its single-use links belong to the people on a list."""
        return "listed" in self.details

    @property
    def can_be_limited(self) -> bool:
        """Whether its marketplace can be told how many people may work at once."""
        return self.recruiter == "prolific" and self.on_marketplace and not self.is_over

    @property
    def is_over(self) -> bool:
        """Sealed, or its marketplace or stand-in is gone. Nothing in it can be paid or decided any more."""
        return self.is_sealed or bool(self.details.get("given_up") or self.details.get("stand_in_gone"))

    @property
    def is_sealed(self) -> bool:
        """All is paid, and whatever matched its sessions with people has been erased."""
        return bool(self.details.get("sealed"))

    @property
    def is_withdrawn(self) -> bool:
        """Closed, and read back as no longer on offer."""
        return self.status == "closed" and (not self.on_marketplace or "unseen" in self.details)


def terms_of(settings: Settings, stimuli: int) -> Terms:
    """What these settings offer, in a study with so many stimuli."""
    design, exam, check = Design.of(settings), settings.exam, settings.check
    if design:
        rules, largest_score = design.conditions[0].rules, max(c.largest_score for c in design.conditions)
    elif exam:
        rules, largest_score = exam.rules_json(), exam.most_points
    else:
        rules, largest_score = settings.task.to_json(), settings.task.largest_score
        check = fitting_check(check, settings.task)
    asked = settings.model_copy(update={"check": check})
    return Terms(
        trials_per_session=min(settings.session.trials, stimuli),
        task="exam" if exam else "clicks",
        rules=rules,
        currency=settings.pay.currency,
        base_pay_cents=settings.pay.base_pay_cents,
        bonus_cents_per_point=settings.pay.bonus_cents_per_point if largest_score else 0,
        largest_score=largest_score,
        questions=asked.model_dump_json(include={"check", "questionnaire"}),
        design=design,
    )


def create_batch(
    tx: Transaction,
    kind: Kind,
    recruiter: str,
    places: int,
    terms: Terms,
    *,
    status: BatchStatus = "open",
    trials_only: bool = False,
    details: dict[str, Any] | None = None,
    link_code: str | None = None,
) -> Batch:
    batch_id = insert_batch(
        tx,
        kind=kind,
        recruiter=recruiter,
        link_code=link_code or secrets.token_hex(12),
        status=status,
        places=places,
        trials_only=int(trials_only),
        trials_per_session=terms.trials_per_session,
        task=terms.task,
        rules=terms.rules,
        largest_score=terms.largest_score,
        currency=terms.currency,
        base_pay_cents=terms.base_pay_cents,
        bonus_cents_per_point=terms.bonus_cents_per_point,
        questions=terms.questions,
        pays_finished_trials=int(terms.pays_finished_trials),
        design=terms.design.to_json() if terms.design else None,
        rules_key=terms.rules_key,
        details=json.dumps(details or {}),
        created_at_s=time.time(),
    )
    return get_batch(tx, batch_id)


def get_batch(tx: Transaction, batch_id: int) -> Batch:
    return _batch(batch_row(tx, batch_id))


def batch_with_link(tx: Transaction, link_code: str) -> Batch | None:
    row = batch_row_with_link(tx, link_code)
    return _batch(row) if row else None


def list_batches(tx: Transaction, kind: Kind | None = None) -> list[Batch]:
    return [_batch(row) for row in batch_rows(tx) if kind in (None, row.kind)]


def _batch(row: BatchRow) -> Batch:
    terms = Terms(
        row.trials_per_session,
        row.rules,
        row.currency,
        row.base_pay_cents,
        row.bonus_cents_per_point,
        row.largest_score,
        row.task,
        row.questions,
        bool(row.pays_finished_trials),
        Design.from_json(row.design) if row.design else None,
    )
    details = json.loads(row.details)
    return Batch(
        row.id,
        row.kind,
        row.recruiter,
        row.link_code,
        row.status,
        row.places,
        bool(row.trials_only),
        terms,
        details,
    )
