"""Erases people from one database, which is a study's own or a backup's. `forget` decides who and where."""

import json
import secrets
from collections.abc import Callable, Container, Sequence

from attention_mnist.core.payments.sealing import seal
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.recruiting.links import keep_link_used
from attention_mnist.core.recruiting.roster import unlist
from attention_mnist.core.sessions.flow import withdraw
from attention_mnist.core.sessions.masking import redactor, study_redactor, without_own_id
from attention_mnist.core.sessions.session import Session, open_session
from attention_mnist.core.store.batches import PAID_KINDS
from attention_mnist.core.store.claims import find_claims
from attention_mnist.core.store.erased_bytes import note_remnants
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
from attention_mnist.core.store.people import Person, find_people
from attention_mnist.core.store.roster import Listed, erase_listed
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

_ROWS_PER_COMMIT = 200  # keeps the write lock short on a served study


def erase_participant(study: Study, pseudonym: str, is_owed: Callable[[Transaction, int], bool]) -> int:
    """Returns how many of their sessions keep their ids, because `is_owed` says so."""
    with study.database.read() as tx:
        sessions = find_people(tx, pseudonym=pseudonym)
    ids = [name for each in sessions for name in (each.completion_code, each.worker_id, each.assignment_id)]
    _mask_typed(study, redactor(filter(None, [pseudonym, *ids])))
    awaiting_pay = 0
    for person in sessions:
        with open_session(study, session_id=person.session_id) as session:
            _erase_data(session)
            if is_owed(session.tx, person.session_id):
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
    return awaiting_pay


def erase_from_rosters(study: Study, rows: Sequence[Listed]) -> None:
    """Erase their sessions first. A name stays beside one that has kept its ids, for the payment list."""
    if not rows:
        return
    _mask_typed(study, redactor(spelling for row in rows for spelling in row.spellings))
    with study.database.write() as tx:
        for row in rows:
            if not find_people(tx, batch_id=row.batch_id, worker_id=row.worker_id):
                unlist(tx, row)
        log_action(tx, "forget", "a name on a roster")
        note_remnants(tx)


def erase_identities(study: Study, in_use: Container[str]) -> int:
    """Also seals the paid batches, but for those with these link codes. Returns how many ids there were."""
    with study.database.read() as tx:
        known = [person for person in find_people(tx) if person.worker_id is not None]
        redact = study_redactor(tx)
    _mask_typed(study, redact)
    with study.database.write() as tx:
        for batch in list_batches(tx):
            if batch.kind in PAID_KINDS and batch.link_code not in in_use:
                seal(tx, batch)
        note_remnants(tx)
    for start in range(0, len(known), _ROWS_PER_COMMIT):
        with study.database.write() as tx:
            for person in known[start : start + _ROWS_PER_COMMIT]:
                _erase_identity(tx, person)
            note_remnants(tx)
    with study.database.write() as tx:
        erase_listed(tx)
        log_action(tx, "forget", "all identities")
        note_remnants(tx)
    return len(known)


def _erase_data(session: Session) -> None:
    withdraw(session)  # ends it, frees its slots, and clears what they typed and what their link said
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
