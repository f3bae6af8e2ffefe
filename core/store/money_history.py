"""Copies a database's batches, debts and payments into an earlier state of itself."""

from typing import Any

import sqlalchemy as sa

from attention_mnist.core.store.batches import PAID_KINDS
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.tables import (
    batches,
    claims,
    consent_texts,
    identities,
    ledger,
    participants,
    postings,
    roster,
    sessions,
)
from attention_mnist.core.store.transaction import Transaction

LOST = "its trials were lost in a restore"
_ENDING = (
    "stage",
    "outcome",
    "left_from",
    "trials_done",
    "trials_finished",
    "score",
    "ended_at_s",
    "provisional",
)


def is_later_state(later: Transaction, earlier: Transaction) -> bool:
    """Whether the one database has grown out of the other."""
    marks = (
        sa.select(batches.c.id, batches.c.link_code),
        sa.select(sessions.c.id, sessions.c.started_at_s),
        sa.select(ledger.c.id, ledger.c.claim_id).where(ledger.c.state == "paid"),
    )
    return all(set(earlier.tuples(each)) <= set(later.tuples(each)) for each in marks)


def changed_since(later: Transaction, earlier: Transaction) -> list[int]:
    """The paid sessions of the earlier database that the later one has ended or verified."""
    paid = sa.select(sessions.c.id, sessions.c.outcome, sessions.c.provisional).where(
        sessions.c.kind.in_(PAID_KINDS)
    )
    was = {row[0]: row for row in earlier.tuples(paid)}
    return [row[0] for row in later.tuples(paid) if row[1] and was.get(row[0], row) != row]


def copy_money(later: Transaction, earlier: Transaction) -> None:
    """Sessions that the earlier one lacks come with their pay, but with no trials and no answers."""
    for table, rows in (
        (batches, _rows(later, batches, batches.c.kind.in_(PAID_KINDS))),
        (postings, _rows(later, postings)),
        (roster, _rows(later, roster)),
    ):
        earlier.upsert(table, rows, update=[column.name for column in table.c if not column.primary_key])
    known, paid = (
        set(earlier.column(sa.select(sessions.c.id))),
        _rows(later, sessions, sessions.c.kind.in_(PAID_KINDS)),
    )
    for row in paid:
        if row["id"] in known and row["outcome"]:
            earlier.update(sessions, row["id"], **{name: row[name] for name in _ENDING})
    added = [
        _without_data(row)
        for row in paid
        if row["id"] not in known and (row["outcome"] or row["trials_finished"])
    ]
    ids, people = {row["id"] for row in added}, {row["participant_id"] for row in added}
    earlier.upsert(consent_texts, _rows(later, consent_texts))
    earlier.upsert(participants, [row for row in _rows(later, participants) if row["id"] in people])
    earlier.upsert(sessions, added)
    earlier.upsert(identities, [row for row in _rows(later, identities) if row["session_id"] in ids])
    for table in (ledger, claims):
        earlier.delete(table)
    kept = {None, *known, *ids}
    earlier.upsert(
        claims,
        [row if row["session_id"] in kept else row | {"session_id": None} for row in _rows(later, claims)],
    )
    earlier.upsert(ledger, _rows(later, ledger))
    set_fact(earlier, "last_list", get_fact(later, "last_list") or "0")


def _without_data(session: dict[str, Any]) -> dict[str, Any]:
    cut_short = {
        "outcome": "ended_by_us",
        "left_from": session["stage"],
        "stage": "debrief",
        "ended_at_s": session["started_at_s"],
    }
    return (
        session
        | {"answers": "{}", "feedback": None, "excluded_reason": LOST}
        | ({} if session["outcome"] else cut_short)
    )


def _rows(tx: Transaction, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> list[dict[str, Any]]:
    return [
        dict(zip(table.c.keys(), row, strict=True)) for row in tx.tuples(sa.select(table).where(*conditions))
    ]
