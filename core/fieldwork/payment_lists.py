"""Numbered payment lists, for the people whom the researcher pays."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.ledger_export import IDS, NAMES, PERSON, Entry, Row, entries
from attention_mnist.core.fieldwork.markets import chosen_batches
from attention_mnist.core.fieldwork.paying import payable, within_budget
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.sending import Item
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.payments.policy import earned, redirect_cents
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.store.backup_facts import backup_time_s, money_is_known
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.claims import Claim
from attention_mnist.core.store.facts import get_fact, log_action, set_fact
from attention_mnist.core.store.ledger import Payment, State, find_payments, highest_list, move
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import decimal_amount, people

_AMOUNTS = ("base", "bonus", "other", "total")
LIST_COLUMNS = (*PERSON, *IDS, *_AMOUNTS, "currency", "list", "paid_by_recruiter", "note", *NAMES)

_CREDIT = "Finished, and earned the credit."
_RESTORED = "This database is from a backup, and you may have paid them since it was made."
_UNKNOWN_REDIRECT = "Take off what the recruiter's partial redirect has paid them."


@dataclass(frozen=True)
class PaymentList:
    rows: list[Row]  # one per person, with the columns LIST_COLUMNS
    number: int | None  # None if nobody is to be paid
    repeated: bool  # this list was made before, and has not been recorded as paid
    errors: list[str]
    for_credit: int = 0  # the last so many rows: people on a roster who finished a batch that pays nothing

    @property
    def to_pay(self) -> list[Row]:
        """The others earned credit, or vanished from a batch that promised nothing and await a decision."""
        return [row for row in self.rows if row["list"]]


def payment_list(study: Study, *, kind: Kind | None = None, batch_id: int | None = None) -> PaymentList:
    """Who came by a link and is owed money. The list stays the same until it is recorded as paid."""
    batches = _link_batches(study, kind, batch_id)
    with turn(study, "payments"):
        reconcilers = [Reconciler(study, batch, None) for batch in batches]
        for reconciler in reconcilers:
            reconciler.reconcile()
        waiting = _waiting(study, batches)
        number, errors = (waiting[0], []) if waiting else _new_list(study, reconcilers)
        ledger = entries(study, batches)
    if doubtful := len({each.claim.id for each in ledger if each.payment.state == "unconfirmed"}):
        errors.append(
            f"Left off the list: {people(doubtful)}. {_RESTORED} `ledger --with-ids` shows them as "
            "unconfirmed. Run `claim settle STUDY CODE --paid` for those whom you have paid, and then "
            "`claim settle STUDY unconfirmed --not-paid`."
        )
    vanished = [_person([each]) for each in ledger if each.claim.problem == "vanished"]
    credited = [_person([each]) | {"note": _CREDIT} for each in ledger if _earns_credit(each)]
    rows = [*(_people_on(study, number) if number else []), *vanished, *credited]
    return PaymentList(rows, number, bool(waiting), errors, len(credited))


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


def _earns_credit(entry: Entry) -> bool:
    is_unpaid = (entry.payment.purpose, entry.payment.state) == ("base", "nothing_owed")
    is_listed = entry.person is not None and entry.person.name is not None
    return is_unpaid and is_listed and entry.claim.outcome in PAID_IN_FULL and not entry.claim.earned_cents


def _waiting(study: Study, batches: list[Batch]) -> list[int]:
    with study.database.read() as tx:
        listed = [each for batch in batches for each in find_payments(tx, batch_id=batch.id, state="sending")]
    return sorted({each.list_number for each in listed if each.list_number})


def _only_waiting(study: Study, batches: list[Batch]) -> int:
    if not (waiting := _waiting(study, batches)):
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
    number = max(int(get_fact(tx, "last_list") or 0), highest_list(tx)) + 1
    set_fact(tx, "last_list", str(number))
    return number


def _move_list(study: Study, number: int, was: State, state: State) -> list[Row]:
    with study.database.write() as tx:
        batches = _batches_on(tx, number)
        if not batches:
            raise UserError(f"There is no payment list {number}. `ledger` shows each payment's list.")
        if any(batch.is_over for batch in batches):
            raise UserError(f"List {number} belongs to a batch that is over, and cannot be changed.")
        if not (payments := find_payments(tx, list_number=number, state=was)):
            raise UserError(f"List {number} is {'already' if state == 'paid' else 'not'} recorded as paid.")
        paid_at_s, note = (study.clock(), "Paid by the researcher.") if state == "paid" else (None, "")
        for payment in payments:
            move(tx, payment, state, paid_at_s=paid_at_s, note=note)
        log_action(tx, "record paid" if state == "paid" else "undo paid", f"list {number}")
    return _people_on(study, number, state)


def _batches_on(tx: Transaction, number: int) -> list[Batch]:
    ids = {each.batch_id for each in find_payments(tx, list_number=number)}
    return [get_batch(tx, batch_id) for batch_id in sorted(ids)]


def _people_on(study: Study, number: int, state: State = "sending") -> list[Row]:
    with study.database.read() as tx:
        batches = _batches_on(tx, number)
    by_claim = defaultdict(list)
    for each in entries(study, batches):
        if (each.payment.list_number, each.payment.state) == (number, state):
            by_claim[each.batch.id, each.claim.id].append(each)
    return [_person(own) for _, own in sorted(by_claim.items())]


def _person(own: list[Entry]) -> Row:
    first = own[0]
    batch, claim, cents = first.batch, first.claim, Counter[str]()
    note = first.note if claim.problem == "vanished" else ""
    for payment in (each.payment for each in own):
        if payment.purpose != "partial":
            cents[payment.purpose if payment.purpose in _AMOUNTS else "other"] += payment.amount_cents
            continue
        bonus = min(earned(batch, claim).bonus_cents, payment.amount_cents)  # as their last page showed it
        cents.update(base=payment.amount_cents - bonus, bonus=bonus)
        cents["paid_by_recruiter"] = redirect_cents(batch, claim.outcome)
        if batch.details.get("partial_url") and "partial_cents" not in batch.details:
            note = _UNKNOWN_REDIRECT
    cents["total"] = cents["base"] + cents["bonus"] + cents["other"] - cents["paid_by_recruiter"]
    row = first.who() | {name: decimal_amount(cents[name]) for name in (*_AMOUNTS, "paid_by_recruiter")}
    row |= {"currency": batch.terms.currency, "list": first.payment.list_number, "note": note}
    return {name: row[name] for name in LIST_COLUMNS}


def _may_be_paid_since_backup(tx: Transaction) -> Callable[[Claim, Payment], bool]:
    """Tells the payments by list that a lost, later database may have made, until a person settles them."""
    until_s = -1 if money_is_known(tx) else backup_time_s(tx) or -1
    return lambda claim, payment: max(claim.started_at_s or 0, payment.sent_at_s or 0) <= until_s
