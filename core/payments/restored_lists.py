"""Carries what was paid from lists into a restored database, since no marketplace knows of it."""

from collections import defaultdict

from attention_mnist.core.payments.claims import claim_of_session, claim_sessions
from attention_mnist.core.payments.ledger import SENT, book
from attention_mnist.core.recruiting.batches import Batch, batch_with_link, create_batch, list_batches
from attention_mnist.core.store.backup_facts import lists_are_known, note_lists_known
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.transaction import Row, Transaction

_COPIED = ("amount_cents", "fee_cents", "state", "note", "sent_at_s", "paid_at_s", "list_number")


def carry_lists_over(replaced: Transaction, restored: Transaction, now_s: float) -> None:
    """Does nothing if the replaced database knows no better: it is a backup too, or the older one."""
    is_later = all(ours <= theirs for ours, theirs in zip(_latest(restored), _latest(replaced), strict=True))
    if not (is_later and lists_are_known(replaced)):
        return
    for batch in list_batches(replaced):
        if not batch.on_marketplace and (people := _payments_by_person(replaced, batch)):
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
            _drop_sessionless(restored, own)
            for payments in people:
                _enter(restored, own, payments, now_s)
    numbers = (int(get_fact(tx, "last_list") or 0) for tx in (replaced, restored))
    set_fact(restored, "last_list", str(max(numbers)))
    note_lists_known(restored)


def _latest(tx: Transaction) -> list[float]:
    columns = (("sessions", "started_at_s"), ("ledger", "sent_at_s"), ("ledger", "paid_at_s"))
    return [tx.value(f"SELECT max({column}) FROM {table}") or 0 for table, column in columns]


def _payments_by_person(tx: Transaction, batch: Batch) -> list[list[Row]]:
    people = defaultdict(list)
    for row in tx.all(
        "SELECT l.*, c.session_id, c.decision, s.started_at_s, s.ended_at_s FROM ledger l"
        " JOIN claims c ON c.id = l.claim_id LEFT JOIN sessions s ON s.id = c.session_id"
        " WHERE l.batch_id = :id ORDER BY l.id",
        id=batch.id,
    ):
        people[row["claim_id"]].append(row)
    return list(people.values())


def _enter(tx: Transaction, batch: Batch, payments: list[Row], now_s: float) -> None:
    first, sent = payments[0], [row for row in payments if row["state"] in SENT]
    session = tx.one(
        "SELECT id, ended_at_s FROM sessions WHERE id = :id AND started_at_s = :at_s",
        id=first["session_id"],
        at_s=first["started_at_s"],
    )
    claim = claim_of_session(tx, session["id"]) if session else None
    if session and claim and session["ended_at_s"] == first["ended_at_s"]:
        _replace_rows(tx, batch, claim.id, payments, first["decision"])
        book(tx, batch, claim.id, now_s)
    elif sent:
        # The backup lacks the session or its end. What they were sent stands, in place of anything else.
        claim_id = claim.id if claim else tx.insert_for_id("claims", batch_id=batch.id, status="missing")
        whole = {name: sum(row[name] for row in sent) for name in ("amount_cents", "fee_cents")}
        _replace_rows(tx, batch, claim_id, [sent[0] | whole | {"purpose": "compensation"}], "compensated")


def _drop_sessionless(tx: Transaction, batch: Batch) -> None:
    """An earlier restore entered these, and the replaced database has them too."""
    mine = "SELECT id FROM claims WHERE batch_id = :id AND session_id IS NULL"
    tx.run(f"DELETE FROM ledger WHERE claim_id IN ({mine})", id=batch.id)
    tx.run(f"DELETE FROM claims WHERE id IN ({mine})", id=batch.id)


def _replace_rows(
    tx: Transaction, batch: Batch, claim_id: int, rows: list[Row], decision: str | None
) -> None:
    tx.update("claims", claim_id, decision=decision)
    tx.run("DELETE FROM ledger WHERE claim_id = :id", id=claim_id)
    for row in rows:
        values = {name: row[name] for name in _COPIED}
        tx.insert("ledger", claim_id=claim_id, batch_id=batch.id, purpose=row["purpose"], **values)
