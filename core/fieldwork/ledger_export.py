"""The ledger as a table, for the lab's accounts."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from attention_mnist.core.fieldwork.markets import batches_on_record
from attention_mnist.core.payments.policy import claim_name
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.transaction import Row
from attention_mnist.core.study import Study
from attention_mnist.core.wording import decimal_amount

PERSON = ("claim", "batch_id", "recruiter", "participant", "outcome")
IDS = ("completion_code", "worker_id", "assignment_id")
LEDGER_COLUMNS = (
    *("payment", *PERSON, "session_id", "kind", "purpose", "amount", "fee", "currency"),
    *("amount_cents", "fee_cents", "state", "sent_at", "paid_at", "note", "list"),
)

_LEDGER = """
    SELECT l.id AS payment, claim_id, l.batch_id, b.recruiter, pseudonym AS participant, outcome,
           c.session_id, b.kind, purpose, amount_cents, fee_cents, currency, state, sent_at_s, paid_at_s,
           note, list_number AS list, problem, earned_cents, score, completion_code, worker_id, assignment_id
    FROM ledger l JOIN claims c ON c.id = claim_id JOIN batches b ON b.id = l.batch_id
    LEFT JOIN sessions s ON s.id = c.session_id LEFT JOIN participants p ON p.id = participant_id
    LEFT JOIN identities i ON i.session_id = s.id
    WHERE l.batch_id = :id ORDER BY l.id"""


def ledger_rows(
    study: Study, *, kind: Kind | None = None, batch_id: int | None = None, with_ids: bool = False
) -> list[Row]:
    """One row per payment, as of the last sync. Recruiters' ids are left out unless asked for."""
    columns = ledger_columns(with_ids)
    rows = full_ledger(study, batches_on_record(study, kind, batch_id))
    return [{name: row[name] for name in columns} for row in rows]


def ledger_columns(with_ids: bool) -> tuple[str, ...]:
    return LEDGER_COLUMNS + IDS if with_ids else LEDGER_COLUMNS


def to_csv(rows: Iterable[Row], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_as_text(row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def full_ledger(study: Study, batches: list[Batch]) -> list[Row]:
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
        if row["problem"] == "vanished":
            row["note"] = (
                f"Vanished after work worth {decimal_amount(row['earned_cents'])}, for which their batch "
                "promised nothing. `claim compensate` pays it."
            )
    return rows


def _utc(time_s: float | None) -> str | None:
    return None if time_s is None else datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")
