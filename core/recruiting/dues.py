"""From a session and its submission: what the ledger should hold, and what needs a person. No I/O."""

from dataclasses import dataclass
from typing import Literal

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.marketplace import Status
from attention_mnist.core.recruiting.owed import PAID_IN_FULL, PAID_IN_PART, Outcome, Owed, owed

Purpose = Literal["base", "bonus", "partial", "compensation"]
Decision = Literal["approved", "rejected", "compensated"]
Problem = Literal[
    "never_submitted",
    "no_data",
    "timed_out",
    "stopped_early",
    "submitted_unfinished",
    "awaiting_return",
    "vanished",
    "submitted_late",
    "unconfirmed",
    "refused",
]

LAPSED: tuple[Status, ...] = ("returned", "timed_out")
IN_A_PLACE: tuple[Status, ...] = ("working", "submitted", "approved")


@dataclass(frozen=True)
class Claim:
    """One person's standing in a batch. The session's fields are None if there is only a submission."""

    id: int
    batch_id: int
    session_id: int | None
    digest: str | None
    status: Status
    return_requested: bool
    lapsed: bool
    decision: Decision | None
    kept_out: bool
    booked: bool
    holds_place: bool
    problem: Problem | None
    earned_cents: int
    outcome: Outcome | None
    trials_done: int | None
    score: float | None
    provisional: bool | None
    started_at_s: float | None
    excluded_reason: str | None
    forgotten_at_s: float | None

    @property
    def name(self) -> str:
        return claim_name(self.id)

    @property
    def unproven(self) -> bool:
        """Nothing but the arrival's own word says that this is one of the recruiter's workers."""
        return bool(self.provisional) and self.status == "missing"


def claim_name(claim_id: int) -> str:
    return f"claim-{claim_id}"


def earned(batch: Batch, claim: Claim) -> Owed:
    """What the work done is worth. For someone who vanished this is a suggestion, not a debt."""
    if claim.outcome is None or (claim.outcome == "vanished" and not claim.trials_done):
        return Owed(0, 0)
    outcome = "stopped_early" if claim.outcome == "vanished" else claim.outcome
    return owed(
        batch.terms,
        outcome,
        trials_done=claim.trials_done or 0,
        trials_finished=claim.trials_done or 0,
        score=claim.score or 0,
    )


def dues(batch: Batch, claim: Claim) -> dict[Purpose, int]:
    """Cents by purpose, whether already paid or not. Compensation is a person's choice and is not here."""
    worth = earned(batch, claim)
    closed = claim.decision in ("rejected", "compensated") or claim.status == "rejected" or claim.unproven
    approved = "approved" in (claim.status, claim.decision)
    if approved or (claim.outcome in PAID_IN_FULL and not closed):
        if claim.outcome in (None, "vanished") or claim.decision == "compensated":
            return {"base": batch.terms.base_pay_cents}
        return {"base": batch.terms.base_pay_cents, "bonus": worth.bonus_cents}
    if claim.outcome in PAID_IN_PART and not closed:
        return {"partial": sum(worth)}
    return {"base": 0} if claim.outcome == "vanished" else {}


def holds_place(batch: Batch, claim: Claim) -> bool:
    """Whether one of the batch's places is used up for good, with its cost in the ledger."""
    if not batch.on_marketplace:
        return claim.outcome not in (None, "vanished")
    under_way = claim.session_id is not None and claim.outcome is None
    in_place = claim.status in IN_A_PLACE and not claim.lapsed and not under_way
    return in_place and bool(dues(batch, claim).get("base"))


def is_payable(batch: Batch, claim: Claim, purpose: Purpose) -> bool:
    """Whether what is owed can be sent now."""
    if not batch.on_marketplace or purpose == "compensation":
        return True
    if purpose == "base" and claim.decision == "approved":
        return True
    # Until it is returned, unfinished work may still be approved in full, by the marketplace itself.
    return claim.status in {"base": ("submitted",), "bonus": ("approved",), "partial": LAPSED}[purpose]


def problem(batch: Batch, claim: Claim) -> Problem | None:
    if claim.decision in ("rejected", "compensated") and claim.status == "submitted":
        return "submitted_late"
    if claim.decision or claim.status in ("approved", "rejected"):
        return None
    if claim.status == "submitted":
        return _problem_with_submitted(claim)
    if claim.outcome == "vanished":
        return "vanished" if sum(earned(batch, claim)) and not claim.forgotten_at_s else None
    if not batch.on_marketplace or claim.outcome is None:
        return None
    if claim.outcome in PAID_IN_FULL:
        return "timed_out" if claim.status in LAPSED else "never_submitted"
    if claim.status in LAPSED:
        return None
    return "stopped_early" if claim.status == "missing" else "awaiting_return"


def _problem_with_submitted(claim: Claim) -> Problem | None:
    if claim.outcome in PAID_IN_PART:
        return "awaiting_return" if claim.return_requested else "submitted_unfinished"
    if claim.session_id is not None and claim.outcome != "vanished":
        return None
    if claim.return_requested:
        return "awaiting_return"
    return "submitted_unfinished" if claim.trials_done else "no_data"
