"""From a session and its submission: what the ledger should hold, and what needs a person. No I/O."""

from dataclasses import replace

from attention_mnist.core.payments.earnings import Owed, owed
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL, PAID_IN_PART
from attention_mnist.core.store.claims import Claim, Problem, Status
from attention_mnist.core.store.ledger import Purpose
from attention_mnist.core.store.sessions import Outcome

AS_BONUS: tuple[Purpose, ...] = ("bonus", "partial", "compensation")  # how a marketplace carries them
LAPSED: tuple[Status, ...] = ("returned", "timed_out")
IN_A_PLACE: tuple[Status, ...] = ("working", "submitted", "approved")


def earned(batch: Batch, claim: Claim) -> Owed:
    """What the work done is worth. Where the terms owe nothing for vanishing, it is a suggestion."""
    if claim.outcome is None:
        return Owed(0, 0)
    return owed(
        replace(batch.terms, pays_finished_trials=True) if claim.outcome == "vanished" else batch.terms,
        claim.outcome,
        trials_done=claim.trials_done or 0,
        trials_finished=claim.trials_finished or 0,
        score=claim.score or 0,
    )


def is_leaver(batch: Batch, claim: Claim) -> bool:
    """Left before the end, and is owed for the part that they did."""
    if claim.outcome == "vanished":
        return bool(batch.terms.pays_finished_trials and claim.trials_finished)
    return claim.outcome in PAID_IN_PART


def redirect_cents(batch: Batch, outcome: Outcome | None) -> int:
    """What the recruiter pays by itself when we send a leaver back, as Connect's partial redirect does."""
    return int(batch.details.get("partial_cents", 0)) if outcome == "stopped_early" else 0


def dues(batch: Batch, claim: Claim) -> dict[Purpose, int]:
    """Cents by purpose, whether already paid or not. Compensation is a person's choice and is not here."""
    worth, leaver = earned(batch, claim), is_leaver(batch, claim)
    decided = claim.decision in ("rejected", "compensated") or claim.status in ("rejected", "screened_out")
    closed = decided or claim.unproven
    approved = "approved" in (claim.status, claim.decision)
    if approved or (claim.outcome in PAID_IN_FULL and not closed):
        if not (leaver or claim.outcome in PAID_IN_FULL) or claim.decision == "compensated":
            return {"base": batch.terms.base_pay_cents}
        return {"base": batch.terms.base_pay_cents, "bonus": worth.bonus_cents}
    if leaver and not closed:
        return {"partial": max(sum(worth), redirect_cents(batch, claim.outcome))}
    return {"base": 0} if claim.outcome == "vanished" and not leaver else {}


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
    if claim.decision or claim.status in ("approved", "rejected", "screened_out"):
        return None
    if claim.status == "submitted":
        return _problem_with_submitted(batch, claim)
    if claim.outcome == "vanished" and not is_leaver(batch, claim):
        return "vanished" if sum(earned(batch, claim)) and not claim.forgotten_at_s else None
    if not batch.on_marketplace or claim.outcome is None:
        return None
    if claim.outcome in PAID_IN_FULL:
        return "timed_out" if claim.status in LAPSED else "never_submitted"
    if claim.status in LAPSED:
        return None
    return "stopped_early" if claim.status == "missing" else "awaiting_return"


def _problem_with_submitted(batch: Batch, claim: Claim) -> Problem | None:
    if is_leaver(batch, claim):
        return "awaiting_return" if claim.return_requested else "submitted_unfinished"
    if claim.session_id is not None and claim.outcome != "vanished":
        return None
    if claim.return_requested:
        return "awaiting_return"
    return "submitted_unfinished" if claim.trials_finished else "no_data"
