"""The only code that moves money. The intent is committed first, and a doubtful bonus is never resent."""

from collections.abc import Sequence
from dataclasses import replace

from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.payments.ledger import book
from attention_mnist.core.recruiting.marketplace import Blocked, Declined, InDoubt
from attention_mnist.core.store.claims import Claim, update_claim
from attention_mnist.core.store.ledger import Payment, move

Item = tuple[Claim, Payment]


class _Taken(Exception):
    """Another run has one of these payments."""


def send_approval(reconciler: Reconciler, claim: Claim, payment: Payment) -> None:
    assert reconciler.market
    submission = reconciler.submission(claim)
    if not (sending := _begin(reconciler, [payment])):
        return
    try:
        reconciler.market.approve(submission)
    except (Declined, InDoubt) as error:
        _fail(reconciler, sending, error)
        raise
    with reconciler.study.database.write() as tx:
        tx.lock("budget")
        update_claim(tx, claim.id, status="approved")
        book(tx, reconciler.batch, claim.id, reconciler.study.clock())


def send_bonuses(reconciler: Reconciler, items: Sequence[Item]) -> None:
    """No two of the items are for the same claim."""
    assert reconciler.market
    try:
        lag = reconciler.lagging(
            paying=items[0][1].purpose
        )  # asked first, so that the records are at least as new as the answer
        if not (items := [item for item in items if _is_still_owed(reconciler, *item)]):
            return
        if lag:
            raise Blocked(lag)
        send = reconciler.market.prepare([reconciler.bonus(*item) for item in items])
    except Blocked:
        raise
    except InDoubt as error:  # nothing has been sent yet
        raise Blocked(str(error)) from None
    except Declined as error:
        if len(items) == 1:
            _note_refusal(reconciler, items[0][1], error)
            raise
        raise OneIsRefused from error
    if not (sending := _begin(reconciler, [payment for _, payment in items])):
        return
    try:
        wait_s = send()
    except (Declined, InDoubt) as error:
        _fail(reconciler, sending, error)
        raise
    now_s = reconciler.study.clock()
    with reconciler.study.database.write() as tx:
        for payment in sending:
            if wait_s:
                move(tx, payment, "sending", confirm_by_s=now_s + wait_s)
            else:
                move(tx, payment, "paid", paid_at_s=now_s)


class OneIsRefused(Declined):
    """A request for several bonuses was refused before any money moved. They can go one by one."""


def _note_refusal(reconciler: Reconciler, payment: Payment, error: Declined) -> None:
    with reconciler.study.database.write() as tx:
        move(tx, payment, "owed", note=str(error))


def _is_still_owed(reconciler: Reconciler, claim: Claim, payment: Payment) -> bool:
    """It is not after restoring a backup, paying on the recruiter's site, or settling one too soon."""
    now = reconciler.look_up(claim)[payment.purpose]
    return (now.state, now.amount_cents) == ("owed", payment.amount_cents)


def _begin(reconciler: Reconciler, payments: Sequence[Payment]) -> list[Payment]:
    now_s = reconciler.study.clock()
    try:
        with reconciler.study.database.write() as tx:
            for payment in payments:
                if payment.state != "owed" or not move(
                    tx, payment, "sending", sent_at_s=now_s, confirm_by_s=None, note=""
                ):
                    raise _Taken
    except _Taken:
        return []
    return [replace(payment, state="sending") for payment in payments]


def _fail(reconciler: Reconciler, payments: Sequence[Payment], error: Declined | InDoubt) -> None:
    with reconciler.study.database.write() as tx:
        for payment in payments:
            if isinstance(error, Declined):
                move(tx, payment, "owed", note=str(error), refusals=payment.refusals + 1)
            else:
                move(tx, payment, "unconfirmed", note=str(error))
