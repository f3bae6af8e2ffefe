"""The ledger as a table, for the lab's accounts."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from attention_mnist.core.fieldwork.markets import batches_on_record
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.claims import Claim, find_claims
from attention_mnist.core.store.ledger import Payment, find_payments
from attention_mnist.core.store.people import Person, find_people
from attention_mnist.core.study import Study
from attention_mnist.core.wording import decimal_amount

PERSON = ("claim", "batch_id", "recruiter", "participant", "outcome")
IDS = ("completion_code", "worker_id", "assignment_id")
NAMES = ("name", "email", "student_id")  # from a roster
LEDGER_COLUMNS = (
    *("payment", *PERSON, "session_id", "kind", "purpose", "amount", "fee", "currency"),
    *("amount_cents", "fee_cents", "state", "sent_at", "paid_at", "note", "list"),
)

Row = dict[str, Any]


class Entry(NamedTuple):
    """A payment, with whom it is for."""

    payment: Payment
    batch: Batch
    claim: Claim
    person: Person | None  # None for a submission without a session

    def who(self) -> Row:
        """The columns PERSON, IDS and NAMES."""
        own = {"claim": self.claim.name, "batch_id": self.batch.id, "recruiter": self.batch.recruiter}
        own |= {"participant": self.person and self.person.pseudonym, "outcome": self.claim.outcome}
        return own | {name: self.person and getattr(self.person, name) for name in IDS + NAMES}

    @property
    def note(self) -> str:
        if self.claim.problem != "vanished":
            return self.payment.note
        return (
            f"Vanished after work worth {decimal_amount(self.claim.earned_cents)}, for which their batch "
            "promised nothing. `claim compensate` pays it."
        )


def ledger_rows(
    study: Study, *, kind: Kind | None = None, batch_id: int | None = None, with_ids: bool = False
) -> list[Row]:
    """One row per payment, as of the last sync. Recruiters' ids are left out unless asked for."""
    columns = ledger_columns(with_ids)
    rows = map(_row, entries(study, batches_on_record(study, kind, batch_id)))
    return [{name: row[name] for name in columns} for row in rows]


def ledger_columns(with_ids: bool) -> tuple[str, ...]:
    return LEDGER_COLUMNS + IDS + NAMES if with_ids else LEDGER_COLUMNS


def to_csv(rows: Iterable[Row], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_as_text(row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def entries(study: Study, batches: list[Batch]) -> list[Entry]:
    found = []
    with study.database.read() as tx:
        for batch in batches:
            claims = {claim.id: claim for claim in find_claims(tx, batch_id=batch.id)}
            people = {person.claim_id: person for person in find_people(tx, batch_id=batch.id)}
            found += [
                Entry(each, batch, claims[each.claim_id], people.get(each.claim_id))
                for each in find_payments(tx, batch_id=batch.id)
            ]
    return found


def _row(entry: Entry) -> Row:
    payment = entry.payment
    return {
        **vars(payment),
        **entry.who(),
        "payment": payment.id,
        "session_id": entry.claim.session_id,
        "kind": entry.batch.kind,
        "amount": decimal_amount(payment.amount_cents),
        "fee": decimal_amount(payment.fee_cents),
        "currency": entry.batch.terms.currency,
        "sent_at": _utc(payment.sent_at_s),
        "paid_at": _utc(payment.paid_at_s),
        "note": entry.note,
        "list": payment.list_number,
    }


def _utc(time_s: float | None) -> str | None:
    return None if time_s is None else datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")
