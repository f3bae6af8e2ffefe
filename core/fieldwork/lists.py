"""The payment list for people whom the researcher pays, and the ledger for the lab's accounts."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.books import Books
from attention_mnist.core.fieldwork.markets import batches_on_record, chosen_batches, turn
from attention_mnist.core.fieldwork.paying import payable, within_budget
from attention_mnist.core.recruiting.batches import Batch, Kind
from attention_mnist.core.recruiting.dues import claim_name
from attention_mnist.core.recruiting.ledger import batch_payments, move
from attention_mnist.core.recruiting.owed import decimal_amount
from attention_mnist.core.store.database import Row
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.study import Study

_PERSON = ("claim", "batch_id", "recruiter", "participant", "outcome")
_IDS = ("completion_code", "worker_id", "assignment_id")
LIST_COLUMNS = (*_PERSON, *_IDS, "base", "bonus", "other", "total", "currency")
LEDGER_COLUMNS = (
    *("payment", *_PERSON, "session_id", "kind", "purpose", "amount", "fee", "currency"),
    *("amount_cents", "fee_cents", "state", "sent_at", "paid_at", "note"),
)

_LEDGER = """
    SELECT l.id AS payment, claim_id, l.batch_id, b.recruiter, pseudonym AS participant, outcome,
           c.session_id, b.kind, purpose, amount_cents, fee_cents, currency, state, sent_at_s, paid_at_s,
           note, completion_code, worker_id, assignment_id
    FROM ledger l JOIN claims c ON c.id = claim_id JOIN batches b ON b.id = l.batch_id
    LEFT JOIN sessions s ON s.id = c.session_id LEFT JOIN participants p ON p.id = participant_id
    LEFT JOIN identities i ON i.session_id = s.id
    WHERE l.batch_id = :id ORDER BY l.id"""


@dataclass(frozen=True)
class PaymentList:
    rows: list[Row]  # one per person, with the columns LIST_COLUMNS
    repeated: bool  # this list was made before, and has not been recorded as paid
    errors: list[str]


def payment_list(study: Study, *, kind: Kind | None = None, batch_id: int | None = None) -> PaymentList:
    """Who came by a link and is owed money. The list stays the same until it is recorded as paid."""
    batches, errors = _link_batches(study, kind, batch_id), []
    with turn(study, "payments"):
        if rows := _listed(study, batches):
            return PaymentList(rows, True, [])
        for batch in batches:
            books = Books(study, batch, None)
            books.reconcile()
            items, refused = within_budget(books, payable(books))
            errors += refused
            with study.database.write() as tx:
                for _, payment in items:
                    move(tx, payment, "sending", sent_at_s=study.clock())
        return PaymentList(_listed(study, batches), False, errors)


def record_list_paid(study: Study, *, kind: Kind | None = None, batch_id: int | None = None) -> list[Row]:
    """Records as paid the people on the last list, and nobody who has finished since."""
    batches = _link_batches(study, kind, batch_id)
    with turn(study, "payments"):
        if not (rows := _listed(study, batches)):
            raise UserError("No payment list is waiting to be recorded. `pay --csv FILE` makes one.")
        with study.database.write() as tx:
            for batch in batches:
                for payment in batch_payments(tx, batch.id):
                    if payment.state == "sending":
                        move(tx, payment, "paid", paid_at_s=study.clock(), note="Paid by the researcher.")
            log_action(tx, "record paid", f"{len(rows)} people")
    return rows


def ledger_rows(
    study: Study, *, kind: Kind | None = None, batch_id: int | None = None, with_ids: bool = False
) -> list[Row]:
    """One row per payment, as of the last sync. Recruiters' ids are left out unless asked for."""
    columns = ledger_columns(with_ids)
    rows = _ledger(study, batches_on_record(study, kind, batch_id))
    return [{name: row[name] for name in columns} for row in rows]


def ledger_columns(with_ids: bool) -> tuple[str, ...]:
    return LEDGER_COLUMNS + _IDS if with_ids else LEDGER_COLUMNS


def to_csv(rows: Iterable[Row], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_as_text(row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _link_batches(study: Study, kind: Kind | None, batch_id: int | None) -> list[Batch]:
    batches = [batch for batch in chosen_batches(study, kind, batch_id) if not batch.on_marketplace]
    if not batches:
        raise UserError("A payment list is for people who came by a link, and there is no such batch here.")
    return batches


def _ledger(study: Study, batches: list[Batch]) -> list[Row]:
    with study.database.read() as tx:
        rows = [row for batch in batches for row in tx.all(_LEDGER, id=batch.id)]
    for row in rows:
        row.update(
            claim=claim_name(row["claim_id"]),
            amount=decimal_amount(row["amount_cents"]),
            fee=decimal_amount(row["fee_cents"]),
            sent_at=_utc(row["sent_at_s"]),
            paid_at=_utc(row["paid_at_s"]),
        )
    return rows


def _listed(study: Study, batches: list[Batch]) -> list[Row]:
    people: dict[str, tuple[Row, dict[str, int]]] = {}
    for row in _ledger(study, batches):
        if row["state"] == "sending":
            _, cents = people.setdefault(row["claim"], (row, {"base": 0, "bonus": 0, "other": 0, "total": 0}))
            cents[row["purpose"] if row["purpose"] in cents else "other"] += row["amount_cents"]
            cents["total"] += row["amount_cents"]
    return [
        {name: decimal_amount(cents[name]) if name in cents else row[name] for name in LIST_COLUMNS}
        for row, cents in people.values()
    ]


def _utc(time_s: float | None) -> str | None:
    return None if time_s is None else datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")
