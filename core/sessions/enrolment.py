"""Stores the session of someone who has been let in, with their consent and their identity."""

import json
import logging
import secrets

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.recruiter import Arrival
from attention_mnist.core.sessions.assignment import assign
from attention_mnist.core.sessions.documents import filled_document, version_of
from attention_mnist.core.sessions.eligibility import may_repeat
from attention_mnist.core.sessions.link_parameters import kept_parameters
from attention_mnist.core.sessions.requests import Consent
from attention_mnist.core.sessions.session import lock_session
from attention_mnist.core.sessions.trials import start_trial
from attention_mnist.core.store.roster import find_listed
from attention_mnist.core.store.sessions import (
    EarlierSession,
    Identity,
    insert_identity,
    insert_participant,
    insert_session,
    keep_consent_text,
)
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder, RuleError

_READABLE = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # nothing that is mistaken for another when typed

log = logging.getLogger("attention_mnist")


def enrol(
    study: Study,
    tx: Transaction,
    batch: Batch,
    arrival: Arrival,
    request: Consent,
    earlier: list[EarlierSession],
) -> str:
    """Returns the session's token."""
    now_s, token = study.clock(), secrets.token_urlsafe(24)
    participant_id = _participant(study, tx, batch, earlier)
    session_id = insert_session(
        tx,
        **assign(tx, batch, participant_id)._asdict(),
        participant_id=participant_id,
        batch_id=batch.id,
        kind=batch.kind,
        token=token,
        visit=request.visit,
        completion_code=f"C{_readable(11)}",  # the letter keeps spreadsheets from reading a number
        consent_version=None if batch.trials_only else _record_consent(study, tx, batch, request),
        stage="instructions",
        trials_planned=batch.terms.trials_per_session,
        score=0.0,
        webdriver=int(request.webdriver),
        provisional=int(arrival.provisional),
        parameters=_parameters(study, tx, batch, arrival, request),
        started_at_s=now_s,
        expires_at_s=now_s + study.settings.session.idle_limit_s,
    )
    if arrival.worker_id is not None:
        details = json.dumps(dict(arrival.details))
        insert_identity(
            tx, session_id, Identity(batch.recruiter, arrival.worker_id, arrival.assignment_id, details)
        )
    if batch.trials_only:
        start_trial(lock_session(study, tx, token=token))
    log.info("%s session %d: started in batch %d", batch.kind, session_id, batch.id)
    return token


def _participant(study: Study, tx: Transaction, batch: Batch, earlier: list[EarlierSession]) -> int:
    """Unverified sessions under the same id may be a stranger's, who must not use up their images."""
    if earlier and not may_repeat(study, tx, batch, earlier):
        earlier = [each for each in earlier if not each.provisional]
    return earlier[0].participant_id if earlier else insert_participant(tx, f"p-{_readable(10).lower()}")


def _parameters(
    study: Study, tx: Transaction, batch: Batch, arrival: Arrival, request: Consent
) -> str | None:
    """A roster wins over the batch, and both over the link, which its holder can edit."""
    given = {name.lower(): value for name, value in request.query.items()}
    given |= batch.details.get("parameters") or {}
    own_ids = [arrival.worker_id or "", arrival.assignment_id, given.get("ticket", "")]
    for listed in find_listed(tx, batch_id=batch.id, worker_id=arrival.worker_id) if batch.has_roster else ():
        given |= json.loads(listed.parameters)
        own_ids += listed.spellings
    return kept_parameters(study.settings.links.parameters, given, own_ids)


def _record_consent(study: Study, tx: Transaction, batch: Batch, request: Consent) -> str:
    if not request.adult:
        raise RuleError("Only adults can take part: `adult` must be true.")
    markdown = filled_document(study, batch, "consent.md")
    if request.version != (version := version_of(markdown)):
        raise OutOfOrder("The consent text has changed. Please read it again.")
    keep_consent_text(tx, version, markdown)
    return version


def _readable(length: int) -> str:
    return "".join(secrets.choice(_READABLE) for _ in range(length))
