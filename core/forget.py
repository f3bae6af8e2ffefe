"""Erases one participant on request, or every recruiter identity once a study is paid."""

import json
import secrets
from collections.abc import Callable
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.claims import still_owed
from attention_mnist.core.payments.sealing import open_claims, seal
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.recruiting.links import keep_link_used
from attention_mnist.core.sessions.flow import withdraw
from attention_mnist.core.sessions.masking import redactor, study_redactor, without_own_id
from attention_mnist.core.sessions.session import Session, open_session
from attention_mnist.core.store.batches import PAID_KINDS
from attention_mnist.core.store.claims import find_claim, find_claims
from attention_mnist.core.store.database import LOCK_WAIT_S
from attention_mnist.core.store.erased_bytes import clear_remnants, note_remnants, rewrite_file
from attention_mnist.core.store.erasing import (
    Typed,
    erase_identity,
    erase_reasons,
    erase_trials,
    rename_participant,
    retype,
    typed_texts,
)
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.flags import erase_derived
from attention_mnist.core.store.people import Person, find_people, people_called
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import people

_ROWS_PER_COMMIT = 200  # keeps the write lock short on a served study


class Forgotten(NamedTuple):
    sessions: int
    awaiting_pay: int  # their data is gone, but their ids stay until they are paid


def pseudonyms_of(study: Study, who: str) -> list[str]:
    """Of whoever has this pseudonym, completion code or recruiter's id."""
    with study.database.read() as tx:
        return sorted({person.pseudonym for person in people_called(tx, who)})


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
        sessions = find_people(tx, pseudonym=pseudonym)
    ids = [name for each in sessions for name in (each.completion_code, each.worker_id, each.assignment_id)]
    _mask_typed(study, redactor(filter(None, [pseudonym, *ids])))
    awaiting_pay = 0
    for person in sessions:
        with open_session(study, session_id=person.session_id) as session:
            _erase_data(session)
            if still_owed(session.tx, person.session_id):
                awaiting_pay += 1
            else:
                _erase_identity(session.tx, person)
                session.update(
                    **{name: secrets.token_hex(16) for name in ("token", "visit", "completion_code")}
                )
            note_remnants(session.tx)
    with study.database.write() as tx:
        if not awaiting_pay:
            rename_participant(tx, sessions[0].participant_id, f"forgotten-{secrets.token_hex(5)}")
        log_action(tx, "forget", ", ".join(f"session {each.session_id}" for each in sessions))
        note_remnants(tx)
    finish_erasing(study)
    return Forgotten(len(sessions), awaiting_pay)


def forget_identities(study: Study) -> int:
    """Erases every recruiter's id, seals the batches and keeps the data. Returns how many ids there were."""
    with study.database.read() as tx:
        _require_all_settled(tx)
        known = [person for person in find_people(tx) if person.worker_id is not None]
        redact = study_redactor(tx)
    _mask_typed(study, redact)
    with study.database.write() as tx:
        for batch in list_batches(tx):
            if batch.kind in PAID_KINDS and batch.is_withdrawn:
                seal(tx, batch)
        note_remnants(tx)
    for start in range(0, len(known), _ROWS_PER_COMMIT):
        with study.database.write() as tx:
            for person in known[start : start + _ROWS_PER_COMMIT]:
                _erase_identity(tx, person)
            note_remnants(tx)
    with study.database.write() as tx:
        log_action(tx, "forget", "all identities")
        note_remnants(tx)
    finish_erasing(study)
    return len(known)


def finish_erasing(study: Study) -> None:
    """Raises unless the erased bytes have left the disk too."""
    rewrite_file(study.database)
    if not clear_remnants(study.database, patience_s=LOCK_WAIT_S):
        raise UserError(
            "The erased rows are gone from the tables, but their bytes are still in the database's files, "
            "because another program is reading them. Close it, or let an export end, and run this again."
        )


def _require_all_settled(tx: Transaction) -> None:
    batches = [batch for batch in list_batches(tx, "live") if not batch.is_over]
    if not all(batch.is_withdrawn for batch in batches):
        raise UserError("The study is still recruiting. Run `stop` and `pay` first.")
    unpaid = sum(still_owed(tx, person.session_id) for person in find_people(tx, kind="live"))
    if unpaid := max(unpaid, sum(open_claims(tx, batch) for batch in batches)):
        raise UserError(
            f"{people(unpaid)} may still be owed money, so nothing was erased. "
            "Run `pay` first, and decide what it lists."
        )
    vanished = sum(
        not (claim := find_claim(tx, session_id=person.session_id)) or not claim.booked or bool(claim.problem)
        for batch in batches
        for person in find_people(tx, batch_id=batch.id, outcome="vanished", forgotten_at_s=None)
        if batch.terms.base_pay_cents and person.trials_finished
    )
    if vanished:
        raise UserError(
            f"{people(vanished)} left part-way and still await your decision, so nothing "
            "was erased. Run `sync`, then `claim compensate` or `claim reject`."
        )


def _erase_data(session: Session) -> None:
    withdraw(session)  # ends it, frees its slots, and clears answers and feedback
    tx = session.tx
    session.task.erase_steps(tx, session.id)
    erase_derived(tx, session.id)
    erase_trials(tx, session.id)
    erase_reasons(
        tx, [f"session {session.id}", *(claim.name for claim in find_claims(tx, session_id=session.id))]
    )
    session.update(forgotten_at_s=session.now_s, excluded_reason=None, webdriver=0)


def _mask_typed(study: Study, redact: Callable[[str], str]) -> None:
    """Once an id is erased, nothing could recognise it in what anyone has typed. So this comes first."""

    with study.database.read() as tx:
        texts, worker_ids = typed_texts(tx), {each.session_id: each.worker_id for each in find_people(tx)}

    def masked(typed: Typed) -> str:
        if typed.field != "answers":
            return redact(typed.text)
        given = json.loads(typed.text)
        answers = {key: redact(each) if isinstance(each, str) else each for key, each in given.items()}
        answers = without_own_id(answers, worker_ids.get(typed.id))
        return typed.text if answers == given else json.dumps(answers)

    changes = [(typed, text) for typed in texts if (text := masked(typed)) != typed.text]
    for start in range(0, len(changes), _ROWS_PER_COMMIT):
        with study.database.write() as tx:
            for typed, text in changes[start : start + _ROWS_PER_COMMIT]:
                retype(tx, typed, text)


def _erase_identity(tx: Transaction, person: Person) -> None:
    if person.worker_id is not None:
        keep_link_used(tx, person.batch_id, person.worker_id)
        erase_identity(tx, person.session_id)
