"""Erases one participant on request, or every recruiter identity once a study is paid."""

import json
import secrets
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.privacy import study_redactor
from attention_mnist.core.recruiting.claims import still_owed
from attention_mnist.core.recruiting.dues import claim_name
from attention_mnist.core.sessions.flow import withdraw
from attention_mnist.core.sessions.record import Session, open_session
from attention_mnist.core.store.database import LOCK_WAIT_S, Transaction
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.study import Study

_IDENTITIES_PER_COMMIT = 200  # keeps the write lock short on a served study


class Forgotten(NamedTuple):
    sessions: int
    awaiting_pay: int  # their data is gone, but their ids stay until they are paid


def find_participant(study: Study, who: str) -> str:
    """The pseudonym of whoever has this pseudonym, completion code or recruiter's id."""
    with study.database.read() as tx:
        found = tx.tuples(
            "SELECT DISTINCT p.pseudonym FROM participants p JOIN sessions s ON s.participant_id = p.id"
            " LEFT JOIN identities i ON i.session_id = s.id"
            " WHERE :who IN (lower(p.pseudonym), lower(s.completion_code), lower(i.worker_id))",
            who=who.strip().lower(),
        )
    if not found:
        raise UserError("No participant has that pseudonym, completion code or recruiter's id.")
    if len(found) > 1:
        raise UserError(f"That fits {', '.join(name for (name,) in found)}. Forget each by its pseudonym.")
    return str(found[0][0])


def forget_participant(study: Study, who: str) -> Forgotten:
    """Erases their trials, answers and ids. What remains is a nameless row with the amounts in the ledger."""
    pseudonym = find_participant(study, who)
    with study.database.read() as tx:
        sessions = tx.tuples(
            "SELECT s.id, p.id FROM sessions s JOIN participants p ON p.id = s.participant_id"
            " WHERE p.pseudonym = :pseudonym",
            pseudonym=pseudonym,
        )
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
    with study.database.write() as tx:
        if not awaiting_pay:
            tx.update("participants", sessions[0][1], pseudonym=f"forgotten-{secrets.token_hex(5)}")
        log_action(tx, "forget", ", ".join(f"session {session_id}" for session_id, _ in sessions))
    _flush(study)
    return Forgotten(len(sessions), awaiting_pay)


def forget_identities(study: Study) -> int:
    """Erases every recruiter's id and keeps the data. Returns how many there were."""
    with study.database.read() as tx:
        if tx.value("SELECT count(*) FROM batches WHERE kind = 'live' AND status <> 'closed'"):
            raise UserError("The study is still recruiting. Run `stop` and `pay` first.")
        known = tx.tuples("SELECT s.id, s.kind FROM identities i JOIN sessions s ON s.id = i.session_id")
        if unpaid := sum(kind == "live" and still_owed(tx, session_id) for session_id, kind in known):
            raise UserError(
                f"{unpaid} sessions may still be owed money, so nothing was erased. Run `pay` first."
            )
        if undecided := tx.value(
            "SELECT count(*) FROM identities i JOIN sessions s ON s.id = i.session_id"
            " JOIN batches b ON b.id = s.batch_id LEFT JOIN claims c ON c.session_id = s.id"
            " WHERE s.kind = 'live' AND s.outcome = 'vanished' AND s.trials_done > 0 AND b.base_pay_cents > 0"
            " AND (c.id IS NULL OR c.booked = 0 OR c.problem IS NOT NULL)"
        ):
            raise UserError(
                f"{undecided} people left part-way and await your decision, so nothing was erased. "
                "Run `sync`, then `claim compensate` or `claim reject`."
            )
        redact = study_redactor(tx)
    for start in range(0, len(known), _IDENTITIES_PER_COMMIT):
        with study.database.write() as tx:
            for session_id, _ in known[start : start + _IDENTITIES_PER_COMMIT]:
                _redact_words(tx, session_id, redact)
                _erase_identity(tx, session_id)
    with study.database.write() as tx:
        log_action(tx, "forget", "all identities")
    _flush(study)
    return len(known)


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


def _redact_words(tx: Transaction, session_id: int, redact: Callable[[str], str]) -> None:
    """Once an id is erased, nothing could recognise it in what was typed."""
    [(feedback, reason, answers)] = tx.tuples(
        "SELECT feedback, excluded_reason, answers FROM sessions WHERE id = :id", id=session_id
    )
    if answers:
        given = json.loads(answers).items()
        answers = json.dumps({key: redact(each) if isinstance(each, str) else each for key, each in given})
    tx.update(
        "sessions",
        session_id,
        feedback=feedback and redact(feedback),
        excluded_reason=reason and redact(reason),
        answers=answers,
    )


def _erase_identity(tx: Transaction, session_id: int) -> None:
    tx.run("DELETE FROM identities WHERE session_id = :id", id=session_id)


def _flush(study: Study) -> None:
    """Empties SQLite's write-ahead log, where the erased rows would otherwise linger."""
    if study.database.path:
        with closing(sqlite3.connect(study.database.path, timeout=LOCK_WAIT_S)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
