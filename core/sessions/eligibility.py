"""Who may start a session or go on with one. Whoever may not gets a `Refusal` that says why."""

import math

from attention_mnist.core.payments.budget import admits
from attention_mnist.core.payments.ledger import book
from attention_mnist.core.recruiting.batches import Batch, Terms
from attention_mnist.core.recruiting.feasibility import most_trials
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.recruiting.recruiter import Arrival, Recruiter, Refusal
from attention_mnist.core.sessions.coverage import need
from attention_mnist.core.sessions.flow import reopen
from attention_mnist.core.sessions.session import Session
from attention_mnist.core.store.batches import places_taken
from attention_mnist.core.store.claims import Claim, find_claim
from attention_mnist.core.store.facts import is_entry_paused
from attention_mnist.core.store.ledger import SENT, claim_payments
from attention_mnist.core.store.sessions import EarlierSession
from attention_mnist.core.store.stimuli import count_in_use, unseen_by_set
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study


def require_room(
    study: Study,
    tx: Transaction,
    batch: Batch,
    recruiter: Recruiter,
    arrival: Arrival,
    earlier: list[EarlierSession],
    owed_cents: int = 0,
) -> None:
    if batch.status != "open" and not arrival.holds_place:
        raise Refusal("closed")
    earlier = [each for each in earlier if not each.provisional]  # anyone can give another's id
    if earlier and not may_repeat(study, tx, batch, earlier):
        raise Refusal("taken_part")
    if arrival.resume_only:
        raise Refusal("unverified")
    if batch.kind == "pilot":  # researchers can always try their own study
        return
    if is_entry_paused(tx):
        raise Refusal("paused")
    if not recruiter.limits_places and places_taken(tx, batch.id) >= batch.places:
        raise Refusal("full")
    if not admits(tx, study.settings.pay, batch, verified=not arrival.provisional, owed_cents=owed_cents):
        raise Refusal("full")
    if arrival.holds_place:  # we offered it, so they are not sent away for want of images
        return
    if lacks_images(tx, batch.terms):
        raise Refusal("paused")
    needed = need(study, tx, batch.kind, batch.terms)
    if not needed.sessions_needed:
        raise Refusal("busy" if needed.sessions_under_way else "full")


def may_repeat(study: Study, tx: Transaction, batch: Batch, earlier: list[EarlierSession]) -> bool:
    if not study.settings.session.allow_repeats or any(each.outcome is None for each in earlier):
        return False
    if batch.terms.design:
        return not lacks_images(tx, batch.terms, earlier[0].participant_id)
    return count_in_use(tx) - sum(each.trials_planned for each in earlier) >= batch.terms.trials_per_session


def lacks_images(tx: Transaction, terms: Terms, participant_id: int = 0) -> bool:
    """Whether a design can no longer be kept to, as when images were retired or a set was removed."""
    design = terms.design
    return (
        design is not None
        and most_trials(design, unseen_by_set(tx, participant_id)) < terms.trials_per_session
    )


def readmit(session: Session, recruiter: Recruiter, arrival: Arrival) -> None:
    """Lets someone who vanished back in."""
    tx, batch = session.tx, session.batch
    tx.lock("coverage")
    tx.lock("budget")
    claim = find_claim(tx, session_id=session.id)
    if _is_settled(session, claim) or arrival.resume_only:
        raise Refusal("cannot_go_on")
    try:
        require_room(session.study, tx, batch, recruiter, arrival, [], fees_of(batch).cost(sum(session.owed)))
    except Refusal as refusal:
        raise refusal if refusal.reason in ("paused", "busy") else Refusal("cannot_go_on") from None
    reopen(session)
    if claim:
        book(tx, batch, claim.id, session.now_s)


def _is_settled(session: Session, claim: Claim | None) -> bool:
    """Whether it is too late for more work: it could not be used, or could not be paid for."""
    allowed_s = session.batch.details.get("allowed_s", math.inf)
    if session.withdrawn_at_s is not None or session.now_s > session.started_at_s + allowed_s:
        return True
    return claim is not None and (
        claim.decision is not None
        or claim.status not in ("missing", "working")
        or any(payment.state in SENT for payment in claim_payments(session.tx, claim.id).values())
    )
