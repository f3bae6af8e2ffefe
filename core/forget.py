"""Erases one participant on request, or every recruiter identity once a study is paid."""

import json
import secrets
from collections.abc import Callable
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.claims import still_owed
from attention_mnist.core.payments.policy import claim_name
from attention_mnist.core.payments.sealing import open_claims, seal
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.recruiting.links import keep_ticket_used
from attention_mnist.core.sessions.flow import withdraw
from attention_mnist.core.sessions.masking import redactor, study_redactor
from attention_mnist.core.sessions.session import Session, open_session
from attention_mnist.core.store.batches import PAID_KINDS
from attention_mnist.core.store.database import LOCK_WAIT_S
from attention_mnist.core.store.erased_bytes import clear_remnants, note_remnants
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import people

_ROWS_PER_COMMIT = 200  # keeps the write lock short on a served study
_TYPED = (
    ("sessions", "feedback"),
    ("sessions", "answers"),
    ("sessions", "excluded_reason"),
    ("actions", "reason"),
)


class Forgotten(NamedTuple):
    sessions: int
    awaiting_pay: int  # their data is gone, but their ids stay until they are paid


def pseudonyms_of(study: Study, who: str) -> list[str]:
    """Of whoever has this pseudonym, completion code or recruiter's id."""
    with study.database.read() as tx:
        found = tx.tuples(
            "SELECT DISTINCT p.pseudonym FROM participants p JOIN sessions s ON s.participant_id = p.id"
            " LEFT JOIN identities i ON i.session_id = s.id"
            " WHERE :who IN (lower(p.pseudonym), lower(s.completion_code), lower(i.worker_id))",
            who=who.strip().lower(),
        )
    return [name for (name,) in found]


def find_participant(study: Study, who: str) -> str:
    if not (found := pseudonyms_of(study, who)):
        raise UserError("No participant has that pseudonym, completion code or recruiter's id.")
    if len(found) > 1:
        raise UserError(f"That fits {', '.join(found)}. Forget each by its pseudonym.")
    return found[0]


def forget_participant(study: Study, who: str) -> Forgotten:
    """Erases their trials, answers and ids. What remains is a nameless row with the amounts in the ledger."""
    pseudonym = find_participant(study, who)
    with study.database.read() as tx:
        sessions = tx.tuples(
            "SELECT s.id, p.id FROM sessions s JOIN participants p ON p.id = s.participant_id"
            " WHERE p.pseudonym = :pseudonym",
            pseudonym=pseudonym,
        )
        traces = [pseudonym, *(each for session_id, _ in sessions for each in _ids_of(tx, session_id))]
    _mask_typed(study, redactor(traces))
    awaiting_pay = 0
    for session_id, _ in sessions:
        with open_session(study, session_id=session_id) as session:
            _erase_data(session)
            if still_owed(session.tx, session_id):
                awaiting_pay += 1
            else:
                _erase_identity(session.tx, session_id)
                session.update(
                    **{name: secrets.token_hex(16) for name in ("token", "visit", "completion_code")}
                )
            note_remnants(session.tx)
    with study.database.write() as tx:
        if not awaiting_pay:
            tx.update("participants", sessions[0][1], pseudonym=f"forgotten-{secrets.token_hex(5)}")
        log_action(tx, "forget", ", ".join(f"session {session_id}" for session_id, _ in sessions))
        note_remnants(tx)
    finish_erasing(study)
    return Forgotten(len(sessions), awaiting_pay)


def forget_identities(study: Study) -> int:
    """Erases every recruiter's id, seals the batches and keeps the data. Returns how many ids there were."""
    with study.database.read() as tx:
        _require_all_settled(tx)
        known = tx.tuples("SELECT session_id FROM identities")
        redact = study_redactor(tx)
    _mask_typed(study, redact)
    with study.database.write() as tx:
        for batch in list_batches(tx):
            if batch.kind in PAID_KINDS and batch.is_withdrawn:
                seal(tx, batch)
        note_remnants(tx)
    for start in range(0, len(known), _ROWS_PER_COMMIT):
        with study.database.write() as tx:
            for (session_id,) in known[start : start + _ROWS_PER_COMMIT]:
                _erase_identity(tx, session_id)
            note_remnants(tx)
    with study.database.write() as tx:
        log_action(tx, "forget", "all identities")
        note_remnants(tx)
    finish_erasing(study)
    return len(known)


def finish_erasing(study: Study) -> None:
    """Raises unless the erased bytes have left the disk too."""
    if not clear_remnants(study.database, patience_s=LOCK_WAIT_S):
        raise UserError(
            "The erased rows are gone from the tables, but their bytes are still in the database's files, "
            "because another program is reading them. Close it, or let an export end, and run this again."
        )


def _require_all_settled(tx: Transaction) -> None:
    batches = [batch for batch in list_batches(tx, "live") if not batch.is_sealed]
    if not all(batch.is_withdrawn for batch in batches):
        raise UserError("The study is still recruiting. Run `stop` and `pay` first.")
    sessions = tx.tuples("SELECT id FROM sessions WHERE kind = 'live'")
    unpaid = sum(still_owed(tx, session_id) for (session_id,) in sessions)
    if unpaid := max(unpaid, sum(open_claims(tx, batch) for batch in batches)):
        raise UserError(
            f"{people(unpaid)} may still be owed money, so nothing was erased. "
            "Run `pay` first, and decide what it lists."
        )
    vanished = sum(
        tx.value(
            "SELECT count(*) FROM sessions s LEFT JOIN claims c ON c.session_id = s.id"
            " WHERE s.batch_id = :id AND outcome = 'vanished' AND trials_finished > 0"
            " AND forgotten_at_s IS NULL AND (c.id IS NULL OR c.booked = 0 OR c.problem IS NOT NULL)",
            id=batch.id,
        )
        for batch in batches
        if batch.terms.base_pay_cents
    )
    if vanished:
        raise UserError(
            f"{people(vanished)} left part-way and still await your decision, so nothing "
            "was erased. Run `sync`, then `claim compensate` or `claim reject`."
        )


def _ids_of(tx: Transaction, session_id: int) -> list[str]:
    [ids] = tx.tuples(
        "SELECT completion_code, worker_id, assignment_id FROM sessions s"
        " LEFT JOIN identities i ON i.session_id = s.id WHERE s.id = :id",
        id=session_id,
    )
    return [each for each in ids if each]


def _erase_data(session: Session) -> None:
    withdraw(session)  # ends it, frees its slots, and clears answers and feedback
    tx = session.tx
    for table in ("choices", "clicks"):
        tx.run(
            f"DELETE FROM {table} WHERE trial_id IN (SELECT id FROM trials WHERE session_id = :id)",
            id=session.id,
        )
    for table in ("events", "trials", "flags", "flag_checks", "click_paths"):
        tx.run(f"DELETE FROM {table} WHERE session_id = :id", id=session.id)
    tx.run("DELETE FROM tallies")  # the dashboard's sums, which it works out again
    claims = tx.tuples("SELECT id FROM claims WHERE session_id = :id", id=session.id)
    for subject in (f"session {session.id}", *(claim_name(claim_id) for (claim_id,) in claims)):
        tx.run("UPDATE actions SET reason = '' WHERE subject = :subject", subject=subject)
    session.update(forgotten_at_s=session.now_s, excluded_reason=None, webdriver=0)


def _mask_typed(study: Study, redact: Callable[[str], str]) -> None:
    """Once an id is erased, nothing could recognise it in what anyone has typed. So this comes first."""

    def in_answers(answers: str) -> str:
        given = json.loads(answers)
        masked = {key: redact(each) if isinstance(each, str) else each for key, each in given.items()}
        return answers if masked == given else json.dumps(masked)

    for table, column in _TYPED:
        mask = in_answers if column == "answers" else redact
        with study.database.read() as tx:
            rows = tx.tuples(f"SELECT id, {column} FROM {table} WHERE {column} <> ''")
        changes = [{"id": n, "old": old, "new": new} for n, old in rows if (new := mask(old)) != old]
        for start in range(0, len(changes), _ROWS_PER_COMMIT):
            with study.database.write() as tx:
                tx.run_many(
                    f"UPDATE {table} SET {column} = :new WHERE id = :id AND {column} = :old",
                    changes[start : start + _ROWS_PER_COMMIT],
                )


def _erase_identity(tx: Transaction, session_id: int) -> None:
    for batch_id, worker_id in tx.tuples(
        "SELECT batch_id, worker_id FROM identities JOIN sessions s ON s.id = session_id WHERE s.id = :id",
        id=session_id,
    ):
        keep_ticket_used(tx, batch_id, worker_id)
    tx.run("DELETE FROM identities WHERE session_id = :id", id=session_id)
