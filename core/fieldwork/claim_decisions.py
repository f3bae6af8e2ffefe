"""What only a person decides. Each call takes one or more people, and returns a line about each."""

from collections.abc import Callable, Sequence
from typing import Any

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.claim_lookup import found
from attention_mnist.core.fieldwork.markets import Recruiters
from attention_mnist.core.fieldwork.paying import ask_for_return, send_all
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.payments.budget import OverBudget, budget_setting, money
from attention_mnist.core.payments.earnings import place_cents
from attention_mnist.core.payments.ledger import book, enter
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.recruiting.marketplace import RECORDS_LAG_S, Marketplace, MarketplaceError
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.sessions.masking import study_redactor
from attention_mnist.core.store.claims import Claim, update_claim
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.ledger import IN_DOUBT, SENT, Payment, Purpose, move
from attention_mnist.core.study import Study
from attention_mnist.core.wording import format_money, try_again_in

Payments = dict[Purpose, Payment]

MAX_REASON_CHARS = 1000
MAX_COMPENSATION_PLACES = 10  # a larger sum is more likely a slip of the finger than a gift


def approve(study: Study, recruiters: Recruiters, *who: str) -> list[str]:
    """Pays a submission in full, whatever we hold for it. On MTurk this also reverses a rejection."""
    return _for_each(study, recruiters, who, _approve)


def reject(study: Study, recruiters: Recruiters, *who: str, reason: str) -> list[str]:
    """Rejects a submission, showing the worker the reason. Without one, records that nothing will be paid."""
    reason = _checked_text(reason, "reason")
    return _for_each(study, recruiters, who, lambda *case: _reject(*case, reason=reason))


def compensate(study: Study, recruiters: Recruiters, *who: str, amount_cents: int | None = None) -> list[str]:
    """Pays someone whom approval cannot reach, by default what their work earned. Once per claim."""
    return _for_each(study, recruiters, who, lambda *case: _compensate(*case, cents=amount_cents))


def settle(study: Study, recruiters: Recruiters, *who: str, paid: bool) -> list[str]:
    """Records what became of a payment in doubt. One that was not paid is owed again."""
    return _for_each(study, recruiters, who, lambda *case: _settle(*case, paid=paid))


def request_return(study: Study, recruiters: Recruiters, *who: str, reason: str) -> list[str]:
    """Asks a Prolific participant to give their submission back, which does them no harm."""
    reason = _checked_text(reason, "reason")

    def ask(reconciler: Reconciler, claim: Claim, _: Payments) -> str:
        if not _market(reconciler, claim).takes_returns:
            raise UserError(
                f"{reconciler.batch.recruiter} has no requests to return. Approve or reject {claim.name}."
            )
        ask_for_return(reconciler, claim, reason)
        return "asked to return the submission"

    return _for_each(study, recruiters, who, ask)


def notify(study: Study, recruiters: Recruiters, *who: str, message: str) -> list[str]:
    """Sends a message through the marketplace."""
    message = _checked_text(message, "message")

    def send(reconciler: Reconciler, claim: Claim, _: Payments) -> str:
        _market(reconciler, claim).notify(reconciler.submission(claim), message)
        return "message sent"

    return _for_each(study, recruiters, who, send)


def _for_each(
    study: Study,
    recruiters: Recruiters,
    who: Sequence[str],
    act: Callable[[Reconciler, Claim, Payments], str],
) -> list[str]:
    lines: list[str] = []
    with found(study, recruiters, who) as cases:
        for reconciler, claim_id in cases:
            claim, payments = reconciler.read_one(claim_id)
            try:
                lines.append(f"{claim.name}: {act(reconciler, claim, payments)}.")
            except UserError as error:
                raise type(error)("\n".join([*lines, str(error)])) from error
    return lines


def _approve(reconciler: Reconciler, claim: Claim, payments: Payments) -> str:
    _market(reconciler, claim)
    if claim.status in ("missing", "working"):
        raise UserError(f"{claim.name} has not submitted, so there is nothing to approve. See `compensate`.")
    if claim.status != "approved":
        if claim.decision == "compensated" or _is_sent(payments, "partial"):
            raise UserError(f"{claim.name} has been paid for this work already, as a bonus.")
        _decide(reconciler, claim, "approve", decision="approved")
    try:
        return _send(reconciler, claim, ("base", "bonus"))
    finally:
        if reconciler.read_one(claim.id)[1]["base"].state == "owed":  # refused, so the question is open again
            _decide(reconciler, claim, "approval refused", decision=claim.decision, checked=False)


def _reject(reconciler: Reconciler, claim: Claim, payments: Payments, *, reason: str) -> str:
    if claim.status in ("approved", "screened_out") or _is_sent(payments, "base", "bonus", "partial"):
        raise UserError(f"{claim.name} has been paid, or is being paid, and that cannot be undone.")
    if claim.status == "working" or (claim.session_id and claim.outcome is None):
        raise UserError(f"{claim.name} is still at work. Wait until they have submitted or timed out.")
    decision = "compensated" if _is_sent(payments, "compensation") else "rejected"
    status = claim.status
    if status == "submitted":
        _market(reconciler, claim).reject(reconciler.submission(claim), reason)
        status = "rejected"
    if (unsent := payments.get("compensation")) and unsent.state == "owed":
        with reconciler.study.database.write() as tx:
            move(tx, unsent, "waived", note="")
    _decide(reconciler, claim, "reject", reason, decision=decision, status=status)
    return "rejected" if status == "rejected" else "nothing will be paid"


def _compensate(reconciler: Reconciler, claim: Claim, payments: Payments, *, cents: int | None) -> str:
    _check_may_compensate(reconciler, claim, payments)
    # It stands in for pay that cannot reach the person. For anyone else it comes on top.
    instead = claim.problem is not None or claim.decision == "compensated"
    if cents is None and not (cents := claim.earned_cents if instead else 0):
        raise UserError(f"{claim.name} has no unpaid work to go by. Give the amount.")
    most = MAX_COMPENSATION_PLACES * max(place_cents(reconciler.batch.terms, fees_of(reconciler.batch)), 100)
    if not 0 < cents <= most:
        currency = reconciler.batch.terms.currency
        raise UserError(f"Compensation in this batch is from 0.01 to {format_money(most, currency)}.")
    _decide(
        reconciler,
        claim,
        "compensate",
        compensation_cents=cents,
        decision="compensated" if instead else claim.decision,
    )
    return _send(reconciler, claim, ("compensation",))


def _check_may_compensate(reconciler: Reconciler, claim: Claim, payments: Payments) -> None:
    if _is_sent(payments, "compensation"):
        raise UserError(f"{claim.name} has been compensated already.")
    if claim.status == "submitted":
        raise UserError(f"{claim.name} has a submission that awaits review. Approve or reject that first.")
    if claim.status == "working" or (claim.session_id and claim.outcome is None):
        raise UserError(f"{claim.name} may still submit. Wait until they have, or have timed out.")
    if reconciler.market and claim.status == "missing" and claim.outcome in PAID_IN_FULL:
        wait_s = reconciler.last_chance_s(claim.started_at_s or 0) - reconciler.study.clock()
        if wait_s > 0:
            raise UserError(
                f"A submission from {claim.name} may still turn up, and be paid as well. "
                f"{try_again_in(wait_s)}"
            )


def _settle(reconciler: Reconciler, claim: Claim, payments: Payments, *, paid: bool) -> str:
    doubtful = [payment for payment in payments.values() if payment.state in IN_DOUBT]
    if not doubtful:
        return f"nothing is in doubt ({_describe(reconciler, payments)})"
    now_s = reconciler.study.clock()
    sure_at_s = max(each.confirm_by_s or (each.sent_at_s or 0) + RECORDS_LAG_S for each in doubtful)
    if reconciler.market and not paid and now_s < sure_at_s:
        raise UserError(
            f"The payment to {claim.name} may yet show in the recruiter's records. "
            f"{try_again_in(sure_at_s - now_s)}"
        )
    with reconciler.study.database.write() as tx:
        for payment in doubtful:
            if paid:
                move(tx, payment, "paid", paid_at_s=now_s, note="Settled by hand.")
            else:
                move(tx, payment, "owed", note="", sent_at_s=now_s, list_number=None)
        log_action(tx, "settle", claim.name, "paid" if paid else "not paid")
    return _describe(reconciler, reconciler.read_one(claim.id)[1])


def _decide(
    reconciler: Reconciler,
    claim: Claim,
    action: str,
    reason: str = "",
    *,
    compensation_cents: int = 0,
    checked: bool = True,
    **changes: Any,
) -> None:
    """Records a decision, unless what it adds would pass the budget."""
    study, batch = reconciler.study, reconciler.batch
    with study.database.write() as tx:
        tx.lock("budget")
        before = money(tx, study.settings.pay, batch.kind)
        update_claim(tx, claim.id, **changes)
        if compensation_cents:
            enter(tx, batch, claim.id, "compensation", compensation_cents, "owed", study.clock())
        book(tx, batch, claim.id, study.clock())
        after = money(tx, study.settings.pay, batch.kind)
        starves_others = after.certain_cents > max(before.certain_cents, after.budget_cents)
        if checked and (starves_others or after.left_cents < min(before.left_cents, 0)):
            excess = format_money(-after.left_cents, after.currency)
            raise OverBudget(
                f"Paying {claim.name} would pass the budget by {excess}. "
                f"Raise {budget_setting(batch.kind)}, or `stop` to free what open places hold."
            )
        ids = [
            name for each in reconciler.submissions.values() for name in (each.worker_id, each.assignment_id)
        ]
        log_action(tx, action, claim.name, reason and study_redactor(tx, ids)(reason))
    if reconciler.market:
        reconciler.judge_arrivals([reconciler.read_one(claim.id)[0]])


def _send(reconciler: Reconciler, claim: Claim, purposes: Sequence[Purpose]) -> str:
    claim, payments = reconciler.read_one(claim.id)
    items = [(claim, each) for each in payments.values() if each.purpose in purposes and each.state == "owed"]
    if reconciler.market and (errors := send_all(reconciler, items)):
        raise MarketplaceError("\n".join(errors))
    return _describe(reconciler, reconciler.read_one(claim.id)[1])


def _describe(reconciler: Reconciler, payments: Payments) -> str:
    currency = reconciler.batch.terms.currency
    return (
        ", ".join(
            f"{each.purpose} {format_money(each.amount_cents, currency)} {each.state}"
            for each in payments.values()
            if each.state not in ("nothing_owed", "waived")
        )
        or "nothing owed"
    )


def _is_sent(payments: Payments, *purposes: Purpose) -> bool:
    return any(each.state in SENT for each in payments.values() if each.purpose in purposes)


def _market(reconciler: Reconciler, claim: Claim) -> Marketplace:
    if not reconciler.market:
        raise UserError(
            f"{claim.name} came by a link, not through a marketplace. `pay --csv` lists what is owed."
        )
    return reconciler.market


def _checked_text(text: str, what: str) -> str:
    text = "".join(char for char in text if char in "\n\t" or char >= " ").strip()
    if not 0 < len(text) <= MAX_REASON_CHARS:
        raise UserError(f"The {what} must have from 1 to {MAX_REASON_CHARS:,} characters.")
    return text
