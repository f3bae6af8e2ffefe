"""Numbered payment lists, for the people whom the researcher pays."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.ledger_export import IDS, PERSON, full_ledger
from attention_mnist.core.fieldwork.markets import chosen_batches
from attention_mnist.core.fieldwork.paying import payable, within_budget
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.sending import Item
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.payments.earnings import bonus_cents
from attention_mnist.core.payments.ledger import Payment, State, move
from attention_mnist.core.payments.policy import Claim, redirect_cents
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.store.backup_facts import backup_time_s, lists_are_known
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.facts import get_fact, log_action, set_fact
from attention_mnist.core.store.transaction import Row, Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import decimal_amount, people

_AMOUNTS = ("base", "bonus", "other", "total")
LIST_COLUMNS = (*PERSON, *IDS, *_AMOUNTS, "currency", "list", "paid_by_recruiter", "note")

_RESTORED = "This database is from a backup, and you may have paid them since it was made."
_UNKNOWN_REDIRECT = "Take off what the recruiter's partial redirect has paid them."


@dataclass(frozen=True)
class PaymentList:
    rows: list[Row]  # one per person, with the columns LIST_COLUMNS
    number: int | None  # None if nobody is to be paid
    repeated: bool  # this list was made before, and has not been recorded as paid
    errors: list[str]

    @property
    def to_pay(self) -> list[Row]:
        """The others have vanished from a batch that promised them nothing, and await a decision."""
        return [row for row in self.rows if row["list"]]


def payment_list(study: Study, *, kind: Kind | None = None, batch_id: int | None = None) -> PaymentList:
    """Who came by a link and is owed money. The list stays the same until it is recorded as paid."""
    batches = _link_batches(study, kind, batch_id)
    with turn(study, "payments"):
        reconcilers = [Reconciler(study, batch, None) for batch in batches]
        for reconciler in reconcilers:
            reconciler.reconcile()
        waiting = _numbers(study, batches, "sending")
        number, errors = (waiting[0], []) if waiting else _new_list(study, reconcilers)
        ledger = full_ledger(study, batches)
    if doubtful := len({row["claim"] for row in ledger if row["state"] == "unconfirmed"}):
        errors.append(
            f"Left off the list: {people(doubtful)}. {_RESTORED} `ledger --with-ids` shows them as "
            "unconfirmed. Run `claim settle STUDY CODE --paid` for those whom you have paid, and then "
            "`claim settle STUDY unconfirmed --not-paid`."
        )
    vanished = [row for row in ledger if row["problem"] == "vanished"]
    rows = [*(_people_on(study, number) if number else []), *(_person([row], Counter()) for row in vanished)]
    return PaymentList(rows, number, bool(waiting), errors)


def record_list_paid(
    study: Study, *, kind: Kind | None = None, batch_id: int | None = None, number: int | None = None
) -> list[Row]:
    """Records as paid the people on one list, and returns them. Its number is needed if several wait."""
    with turn(study, "payments"):
        if number is None:
            number = _only_waiting(study, _link_batches(study, kind, batch_id))
        return _move_list(study, number, "sending", "paid")


def undo_list_paid(study: Study, number: int) -> list[Row]:
    """Makes a list that was recorded by mistake wait again, and returns the people on it."""
    with turn(study, "payments"):
        return _move_list(study, number, "paid", "sending")


def _link_batches(study: Study, kind: Kind | None, batch_id: int | None) -> list[Batch]:
    batches = [batch for batch in chosen_batches(study, kind, batch_id) if not batch.on_marketplace]
    if not batches:
        raise UserError("A payment list is for people who came by a link, and there is no such batch here.")
    return batches


def _numbers(study: Study, batches: list[Batch], state: State) -> list[int]:
    with study.database.read() as tx:
        rows = tx.tuples(
            "SELECT DISTINCT list_number, batch_id FROM ledger"
            " WHERE state = :state AND list_number IS NOT NULL",
            state=state,
        )
    ids = {batch.id for batch in batches}
    return sorted({number for number, batch_id in rows if batch_id in ids})


def _only_waiting(study: Study, batches: list[Batch]) -> int:
    if not (waiting := _numbers(study, batches, "sending")):
        raise UserError("No payment list is waiting to be recorded. `pay --csv FILE` makes one.")
    if len(waiting) > 1:
        lists = "; ".join(f"list {n}, with {people(len(_people_on(study, n)))}" for n in waiting)
        raise UserError(f"Several lists are waiting: {lists}. Say with --list N which you have paid.")
    return waiting[0]


def _new_list(study: Study, reconcilers: list[Reconciler]) -> tuple[int | None, list[str]]:
    number, errors = None, []
    for reconciler in reconcilers:
        items, refused = within_budget(reconciler, _without_doubtful(study, payable(reconciler)))
        errors += refused
        with study.database.write() as tx:
            for _, payment in items:
                number = number or _next_number(tx)
                move(tx, payment, "sending", sent_at_s=study.clock(), list_number=number)
    return number, errors


def _without_doubtful(study: Study, items: list[Item]) -> list[Item]:
    """No marketplace can say what was paid after a backup, so the researcher has to."""
    with study.database.write() as tx:
        is_doubtful = _may_be_paid_since_backup(tx)
        for claim, payment in items:
            if is_doubtful(claim, payment):
                move(tx, payment, "unconfirmed", note=_RESTORED)
    return [item for item in items if not is_doubtful(*item)]


def _next_number(tx: Transaction) -> int:
    """Never given twice, even if everyone has been taken off the last list."""
    tx.lock("lists")
    highest = tx.value("SELECT max(list_number) FROM ledger") or 0
    number = max(int(get_fact(tx, "last_list") or 0), int(highest)) + 1
    set_fact(tx, "last_list", str(number))
    return number


def _move_list(study: Study, number: int, was: State, state: State) -> list[Row]:
    with study.database.write() as tx:
        batches = _batches_on(tx, number)
        if not batches:
            raise UserError(f"There is no payment list {number}. `ledger` shows each payment's list.")
        if any(batch.is_over for batch in batches):
            raise UserError(f"List {number} belongs to a batch that is over, and cannot be changed.")
        if not tx.run(
            "UPDATE ledger SET state = :state, paid_at_s = :paid_at_s, note = :note"
            " WHERE list_number = :number AND state = :was",
            number=number,
            was=was,
            state=state,
            paid_at_s=study.clock() if state == "paid" else None,
            note="Paid by the researcher." if state == "paid" else "",
        ):
            raise UserError(f"List {number} is {'already' if state == 'paid' else 'not'} recorded as paid.")
        log_action(tx, "record paid" if state == "paid" else "undo paid", f"list {number}")
    return _people_on(study, number, state)


def _batches_on(tx: Transaction, number: int) -> list[Batch]:
    rows = tx.tuples("SELECT DISTINCT batch_id FROM ledger WHERE list_number = :n ORDER BY 1", n=number)
    return [get_batch(tx, batch_id) for (batch_id,) in rows]


def _people_on(study: Study, number: int, state: State = "sending") -> list[Row]:
    with study.database.read() as tx:
        batches = _batches_on(tx, number)
    listed = []
    for batch in batches:
        rows = [row for row in full_ledger(study, [batch]) if (row["list"], row["state"]) == (number, state)]
        for _, group in groupby(sorted(rows, key=itemgetter("claim_id")), itemgetter("claim_id")):
            payments = list(group)
            listed.append(_person(payments, _amounts(batch, payments)) | {"note": _note(batch, payments[0])})
    return listed


def _amounts(batch: Batch, payments: list[Row]) -> Counter[str]:
    cents: Counter[str] = Counter()
    for row in payments:
        if row["purpose"] == "partial":  # shown as the participant's last page showed it
            bonus = min(bonus_cents(batch.terms, row["score"]), row["amount_cents"])
            cents.update(base=row["amount_cents"] - bonus, bonus=bonus)
            cents["paid_by_recruiter"] += redirect_cents(batch, row["outcome"])
        else:
            cents[row["purpose"] if row["purpose"] in _AMOUNTS else "other"] += row["amount_cents"]
    cents["total"] = cents["base"] + cents["bonus"] + cents["other"] - cents["paid_by_recruiter"]
    return cents


def _note(batch: Batch, row: Row) -> str:
    unknown = batch.details.get("partial_url") and "partial_cents" not in batch.details
    return _UNKNOWN_REDIRECT if unknown and row["purpose"] == "partial" else ""


def _person(payments: list[Row], cents: Counter[str]) -> Row:
    amounts = {name: decimal_amount(cents[name]) for name in (*_AMOUNTS, "paid_by_recruiter")}
    return {name: (payments[0] | amounts)[name] for name in LIST_COLUMNS}


def _may_be_paid_since_backup(tx: Transaction) -> Callable[[Claim, Payment], bool]:
    """Tells the payments by list that a lost, later database may have made, until a person settles them."""
    until_s = -1 if lists_are_known(tx) else backup_time_s(tx) or -1
    return lambda claim, payment: max(claim.started_at_s or 0, payment.sent_at_s or 0) <= until_s
