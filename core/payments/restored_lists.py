"""Carries what was paid from lists into a restored database, since no marketplace knows of it."""

from dataclasses import replace

from attention_mnist.core.payments.claims import claim_sessions
from attention_mnist.core.payments.ledger import book
from attention_mnist.core.recruiting.batches import Batch, batch_with_link, create_batch, list_batches
from attention_mnist.core.store.backup_facts import lists_are_known, note_lists_known
from attention_mnist.core.store.claims import (
    Claim,
    delete_claim,
    find_claim,
    find_claims,
    insert_claim,
    update_claim,
)
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.ledger import (
    SENT,
    Payment,
    claim_payments,
    delete_payments,
    find_payments,
    highest,
    save_payment,
)
from attention_mnist.core.store.people import find_people
from attention_mnist.core.store.transaction import Transaction

_COPIED = ("amount_cents", "fee_cents", "state", "note", "sent_at_s", "paid_at_s", "list_number")


def carry_lists_over(replaced: Transaction, restored: Transaction, now_s: float) -> None:
    """Does nothing if the replaced database knows no better: it is a backup too, or the older one."""
    is_later = all(ours <= theirs for ours, theirs in zip(_latest(restored), _latest(replaced), strict=True))
    if not (is_later and lists_are_known(replaced)):
        return
    for batch in list_batches(replaced):
        if not batch.on_marketplace and (claims := find_claims(replaced, batch_id=batch.id)):
            own = batch_with_link(restored, batch.link_code) or create_batch(
                restored,
                batch.kind,
                batch.recruiter,
                batch.places,
                batch.terms,
                status="closed",
                details=batch.details,
                link_code=batch.link_code,
            )
            claim_sessions(restored, own)
            for earlier in find_claims(restored, batch_id=own.id, session_id=None):
                delete_payments(restored, claim_id=earlier.id)  # the replaced database has it too
                delete_claim(restored, earlier.id)
            for claim in claims:
                _enter(replaced, claim, restored, own, now_s)
    numbers = (int(get_fact(tx, "last_list") or 0) for tx in (replaced, restored))
    set_fact(restored, "last_list", str(max(numbers)))
    note_lists_known(restored)


def _latest(tx: Transaction) -> list[float]:
    started_s = max((each.started_at_s for each in find_people(tx)), default=0)
    return [started_s, highest(tx, "sent_at_s"), highest(tx, "paid_at_s")]


def _enter(replaced: Transaction, later: Claim, tx: Transaction, batch: Batch, now_s: float) -> None:
    payments = find_payments(replaced, claim_id=later.id)
    claim = later.session_id and find_claim(tx, session_id=later.session_id, started_at_s=later.started_at_s)
    if claim and later.outcome and (claim.outcome, claim.trials_done) == (later.outcome, later.trials_done):
        _replace_rows(tx, batch, claim.id, payments, later.decision)
        book(tx, batch, claim.id, now_s)
    elif sent := [each for each in payments if each.state in SENT]:
        # The backup lacks the session or its end. What they were sent stands, in place of anything else.
        whole = replace(
            sent[0],
            purpose="compensation",
            amount_cents=sum(each.amount_cents for each in sent),
            fee_cents=sum(each.fee_cents for each in sent),
        )
        _replace_rows(tx, batch, claim.id if claim else insert_claim(tx, batch.id), [whole], "compensated")


def _replace_rows(
    tx: Transaction, batch: Batch, claim_id: int, rows: list[Payment], decision: str | None
) -> None:
    update_claim(tx, claim_id, decision=decision)
    for purpose in claim_payments(tx, claim_id).keys() - {row.purpose for row in rows}:
        delete_payments(tx, claim_id=claim_id, purpose=purpose)
    for row in rows:
        save_payment(tx, claim_id, batch.id, row.purpose, {name: getattr(row, name) for name in _COPIED})
