"""Who may start a session. Nothing about a person is stored until they consent."""

import json
import logging
import secrets
import threading
from collections import Counter

from attention_mnist.core.coverage import need
from attention_mnist.core.oversight import is_entry_paused
from attention_mnist.core.recruiting.batches import Batch, batch_with_link, get_batch, places_taken
from attention_mnist.core.recruiting.budget import admits
from attention_mnist.core.recruiting.recruiter import Arrival, RecruiterUnavailable, Refusal
from attention_mnist.core.sessions.documents import filled_document, shown_terms, to_html, version_of
from attention_mnist.core.sessions.flow import reopen
from attention_mnist.core.sessions.record import lock_session, open_session
from attention_mnist.core.sessions.requests import Arrive, Consent
from attention_mnist.core.sessions.states import Recruiters, State, session_state
from attention_mnist.core.sessions.trials import end_overdue_trial, start_trial
from attention_mnist.core.store.database import Row, Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder, RuleError

_READABLE = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # nothing that is mistaken for another when typed
MOST_WAITING_ON_RECRUITERS = 24  # so that a marketplace that hangs leaves threads for sessions under way

log = logging.getLogger("attention_mnist")


class Reception:
    def __init__(self, study: Study, recruiters: Recruiters) -> None:
        self._study = study
        self._recruiters = recruiters
        self._recruiter_turns = threading.Semaphore(MOST_WAITING_ON_RECRUITERS)
        self._minute = 0
        self._arrivals: Counter[tuple[str, str]] = Counter()  # in memory only: addresses are never stored

    def arrive(self, request: Arrive, address: str) -> State:
        study = self._study
        batch, arrival = self._identify(request, address)
        with study.database.read() as tx:
            earlier = _earlier_sessions(tx, batch, arrival)
            if not (token := _token_to_resume(earlier, batch, arrival)):
                self._require_room(tx, batch, arrival, earlier)
        if token:
            return self._resume(token)
        terms = shown_terms(study, batch)
        state = {"stage": "consent", "trials_done": 0, "trials_planned": terms["trials"], "terms": terms}
        if arrival.preview:
            return state | {"stage": "preview"}
        with study.database.write() as tx:
            _count(tx, batch, "visits")
        if batch.trials_only:
            return state | {"consent": None}
        markdown = filled_document(study, batch, "consent.md")
        return state | {"consent": {"html": to_html(markdown), "version": version_of(markdown)}}

    def consent(self, request: Consent, address: str) -> State:
        batch, arrival = self._identify(request, address)
        if arrival.preview:
            raise OutOfOrder("This is a preview. Accept the task to begin.")
        try:
            return self._resume(self._enter(batch, arrival, request))
        except Refusal:
            with self._study.database.write() as tx:
                _count(tx, batch, "turned_away")
            raise

    def decline(self, request: Arrive, address: str) -> State:
        """Adds one to a count. Who it was is not asked."""
        with self._study.database.write() as tx:
            _count(tx, self._batch_of(tx, request, address, "decline"), "declined")
        return {}

    def go_on(self, token: str) -> State:
        """Lets someone who passed the idle limit carry on, if there is still room for them."""
        with open_session(self._study, token=token) as session:
            if session.outcome == "vanished":
                reopen(session)
        return self._resume(token)

    def _enter(self, batch: Batch, arrival: Arrival, request: Consent) -> str:
        with self._study.database.write() as tx:
            tx.lock("coverage")
            earlier = _earlier_sessions(tx, batch, arrival)
            token = _token_to_resume(earlier, batch, arrival) or tx.value(
                "SELECT token FROM sessions WHERE visit = :visit", visit=request.visit
            )
            if not token:
                batch = get_batch(tx, batch.id)  # it may have closed while the recruiter was asked
                self._require_room(tx, batch, arrival, earlier)
                token = self._admit(tx, batch, arrival, request, earlier)
        return str(token)

    def _batch_of(self, tx: Transaction, request: Arrive, address: str, step: str) -> Batch:
        batch = batch_with_link(tx, request.link)
        if batch is None or batch.recruiter not in self._recruiters:
            raise Refusal("invalid_link")
        if batch.kind == "live":  # a simulated crowd comes from one address by design
            self._count_arrival(address, step)
        return batch

    def _identify(self, request: Arrive, address: str) -> tuple[Batch, Arrival]:
        with self._study.database.read() as tx:
            batch = self._batch_of(tx, request, address, type(request).__name__)
        if not self._recruiter_turns.acquire(blocking=False):
            raise RecruiterUnavailable("Too many arrivals are waiting for the recruiter.")
        try:
            return batch, self._recruiters[batch.recruiter].arrive(batch, request.query)
        finally:
            self._recruiter_turns.release()

    def _count_arrival(self, address: str, step: str) -> None:
        if (minute := int(self._study.clock() // 60)) != self._minute:
            self._minute, self._arrivals = minute, Counter()
        self._arrivals[address, step] += 1
        if self._arrivals[address, step] > self._study.settings.server.arrivals_per_minute:
            raise Refusal("too_many_arrivals")

    def _resume(self, token: str) -> State:
        with open_session(self._study, token=token) as session:
            end_overdue_trial(session)
            return session_state(session, self._recruiters) | {"token": token}

    def _require_room(self, tx: Transaction, batch: Batch, arrival: Arrival, earlier: list[Row]) -> None:
        if batch.status != "open":
            raise Refusal("closed")
        if earlier and not self._may_repeat(tx, batch, earlier):
            raise Refusal("taken_part")
        if arrival.resume_only:
            raise Refusal("unverified")
        if batch.kind == "pilot":  # researchers can always try their own study
            return
        if is_entry_paused(tx):
            raise Refusal("paused")
        if not self._recruiters[batch.recruiter].limits_places and places_taken(tx, batch.id) >= batch.places:
            raise Refusal("full")
        if not admits(tx, self._study.settings.pay, batch):
            raise Refusal("full")
        needed = need(self._study, tx, batch.kind)
        if not needed.sessions_needed:
            raise Refusal("busy" if needed.sessions_under_way else "full")

    def _may_repeat(self, tx: Transaction, batch: Batch, earlier: list[Row]) -> bool:
        if not self._study.settings.session.allow_repeats or any(row["outcome"] is None for row in earlier):
            return False
        in_use = tx.value("SELECT count(*) FROM stimuli WHERE set_id IS NOT NULL AND retired = 0")
        return bool(in_use - sum(row["trials_planned"] for row in earlier) >= batch.terms.trials_per_session)

    def _admit(
        self, tx: Transaction, batch: Batch, arrival: Arrival, request: Consent, earlier: list[Row]
    ) -> str:
        now_s, token = self._study.clock(), secrets.token_urlsafe(24)
        session_id = tx.insert_for_id(
            "sessions",
            participant_id=earlier[0]["participant_id"] if earlier else _new_participant(tx),
            batch_id=batch.id,
            kind=batch.kind,
            token=token,
            visit=request.visit,
            completion_code=f"C{_readable(11)}",  # the letter keeps spreadsheets from reading a number
            consent_version=None if batch.trials_only else self._record_consent(tx, batch, request),
            stage="instructions",
            trials_planned=batch.terms.trials_per_session,
            score=0.0,
            webdriver=int(request.webdriver),
            provisional=int(arrival.provisional),
            started_at_s=now_s,
            expires_at_s=now_s + self._study.settings.session.idle_limit_s,
        )
        if arrival.worker_id is not None:
            tx.insert(
                "identities",
                session_id=session_id,
                recruiter=batch.recruiter,
                worker_id=arrival.worker_id,
                assignment_id=arrival.assignment_id,
                details=json.dumps(dict(arrival.details)),
            )
        if batch.trials_only:
            start_trial(lock_session(self._study, tx, token=token))
        log.info("%s session %d: started in batch %d", batch.kind, session_id, batch.id)
        return token

    def _record_consent(self, tx: Transaction, batch: Batch, request: Consent) -> str:
        if not request.adult:
            raise RuleError("Only adults can take part: `adult` must be true.")
        markdown = filled_document(self._study, batch, "consent.md")
        if request.version != (version := version_of(markdown)):
            raise OutOfOrder("The consent text has changed. Please read it again.")
        tx.run(
            "INSERT INTO consent_texts VALUES (:v, :text) ON CONFLICT DO NOTHING", v=version, text=markdown
        )
        return version


def _count(tx: Transaction, batch: Batch, column: str) -> None:
    tx.run("INSERT INTO arrivals (batch_id, visits) VALUES (:id, 0) ON CONFLICT DO NOTHING", id=batch.id)
    tx.run(f"UPDATE arrivals SET {column} = {column} + 1 WHERE batch_id = :id", id=batch.id)


def _earlier_sessions(tx: Transaction, batch: Batch, arrival: Arrival) -> list[Row]:
    if arrival.worker_id is None:
        return []
    return tx.all(
        "SELECT s.token, s.batch_id, s.participant_id, s.outcome, s.trials_planned, i.assignment_id"
        " FROM identities i JOIN sessions s ON s.id = i.session_id"
        " WHERE i.recruiter = :recruiter AND i.worker_id = :worker_id AND s.kind = :kind",
        recruiter=batch.recruiter,
        worker_id=arrival.worker_id,
        kind=batch.kind,
    )


def _token_to_resume(earlier: list[Row], batch: Batch, arrival: Arrival) -> str | None:
    same = (
        row for row in earlier if (row["batch_id"], row["assignment_id"]) == (batch.id, arrival.assignment_id)
    )
    return next((row["token"] for row in same), None)


def _new_participant(tx: Transaction) -> int:
    return tx.insert_for_id("participants", pseudonym=f"p-{_readable(10).lower()}")


def _readable(length: int) -> str:
    return "".join(secrets.choice(_READABLE) for _ in range(length))
