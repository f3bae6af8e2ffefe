"""Who may start a session. Nothing about a person is stored until they consent."""

import json
import logging
import math
import secrets
import threading
from collections import Counter
from collections.abc import Callable

from attention_mnist.core.payments.budget import admits
from attention_mnist.core.payments.claims import claim_of_session
from attention_mnist.core.payments.earnings import owed
from attention_mnist.core.payments.ledger import SENT, book, claim_payments
from attention_mnist.core.payments.policy import Claim
from attention_mnist.core.recruiting.batches import Batch, batch_with_link, get_batch
from attention_mnist.core.recruiting.fees import fees_of
from attention_mnist.core.recruiting.recruiter import Arrival, Recruiter, RecruiterUnavailable, Refusal
from attention_mnist.core.sessions.coverage import need
from attention_mnist.core.sessions.documents import filled_document, shown_terms, to_html, version_of
from attention_mnist.core.sessions.flow import reopen
from attention_mnist.core.sessions.requests import Arrive, Consent
from attention_mnist.core.sessions.session import Session, lock_session, open_session
from attention_mnist.core.sessions.states import Recruiters, State, session_state
from attention_mnist.core.sessions.trials import end_overdue_trial, start_trial
from attention_mnist.core.store.batches import places_taken
from attention_mnist.core.store.facts import is_entry_paused
from attention_mnist.core.store.transaction import Row, Transaction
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
            batch, arrival, vanished = session.batch, _arrival_of(session), session.outcome == "vanished"
        if vanished:
            arrival = self._ask(batch, lambda recruiter: recruiter.recheck(batch, arrival))
            with open_session(self._study, token=token) as session:
                if session.outcome == "vanished":
                    self._readmit(session, arrival)
        return self._resume(token)

    def _readmit(self, session: Session, arrival: Arrival) -> None:
        tx, batch = session.tx, session.batch
        tx.lock("coverage")
        tx.lock("budget")
        claim = claim_of_session(tx, session.id)
        if _is_settled(session, claim) or arrival.resume_only:
            raise Refusal("cannot_go_on")
        due = owed(
            batch.terms,
            "vanished",
            trials_done=session.trials_done,
            trials_finished=session.trials_finished,
            score=session.score,
        )
        try:
            self._require_room(tx, batch, arrival, [], owed_cents=fees_of(batch).cost(sum(due)))
        except Refusal as refusal:
            raise refusal if refusal.reason in ("paused", "busy") else Refusal("cannot_go_on") from None
        reopen(session)
        if claim:
            book(tx, batch, claim.id, session.now_s)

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
        return batch, self._ask(batch, lambda recruiter: recruiter.arrive(batch, request.query))

    def _ask(self, batch: Batch, question: Callable[[Recruiter], Arrival]) -> Arrival:
        if batch.is_over:
            raise Refusal("closed")
        if not self._recruiter_turns.acquire(blocking=False):
            raise RecruiterUnavailable("Too many arrivals are waiting for the recruiter.")
        try:
            return question(self._recruiters[batch.recruiter])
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

    def _require_room(
        self, tx: Transaction, batch: Batch, arrival: Arrival, earlier: list[Row], owed_cents: int = 0
    ) -> None:
        if batch.status != "open" and not arrival.holds_place:
            raise Refusal("closed")
        earlier = [row for row in earlier if not row["provisional"]]  # anyone can give another's id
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
        pay = self._study.settings.pay
        if not admits(tx, pay, batch, verified=not arrival.provisional, owed_cents=owed_cents):
            raise Refusal("full")
        if arrival.holds_place:  # we offered it, so they are not sent away for want of images
            return
        needed = need(self._study, tx, batch.kind)
        if not needed.sessions_needed:
            raise Refusal("busy" if needed.sessions_under_way else "full")

    def _may_repeat(self, tx: Transaction, batch: Batch, earlier: list[Row]) -> bool:
        if not self._study.settings.session.allow_repeats or any(row["outcome"] is None for row in earlier):
            return False
        in_use = tx.value("SELECT count(*) FROM stimuli WHERE set_id IS NOT NULL AND retired = 0")
        return bool(in_use - sum(row["trials_planned"] for row in earlier) >= batch.terms.trials_per_session)

    def _participant(self, tx: Transaction, batch: Batch, earlier: list[Row]) -> int:
        """Unverified sessions under the same id may be a stranger's, who must not use up their images."""
        if earlier and not self._may_repeat(tx, batch, earlier):
            earlier = [row for row in earlier if not row["provisional"]]
        return int(earlier[0]["participant_id"]) if earlier else _new_participant(tx)

    def _admit(
        self, tx: Transaction, batch: Batch, arrival: Arrival, request: Consent, earlier: list[Row]
    ) -> str:
        now_s, token = self._study.clock(), secrets.token_urlsafe(24)
        session_id = tx.insert_for_id(
            "sessions",
            participant_id=self._participant(tx, batch, earlier),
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


def _arrival_of(session: Session) -> Arrival:
    who = session.tx.one("SELECT * FROM identities WHERE session_id = :id", id=session.id)
    if who is None:
        return Arrival()
    return Arrival(who["worker_id"], who["assignment_id"], provisional=bool(session.provisional))


def _is_settled(session: Session, claim: Claim | None) -> bool:
    """Whether it is too late for more work: it could not be used, or could not be paid for."""
    started_at_s = session.tx.value("SELECT started_at_s FROM sessions WHERE id = :id", id=session.id)
    allowed_s = session.batch.details.get("allowed_s", math.inf)
    if session.withdrawn_at_s is not None or session.now_s > started_at_s + allowed_s:
        return True
    return claim is not None and (
        claim.decision is not None
        or claim.status not in ("missing", "working")
        or any(payment.state in SENT for payment in claim_payments(session.tx, claim.id).values())
    )


def _count(tx: Transaction, batch: Batch, column: str) -> None:
    tx.run("INSERT INTO arrivals (batch_id, visits) VALUES (:id, 0) ON CONFLICT DO NOTHING", id=batch.id)
    tx.run(f"UPDATE arrivals SET {column} = {column} + 1 WHERE batch_id = :id", id=batch.id)


def _earlier_sessions(tx: Transaction, batch: Batch, arrival: Arrival) -> list[Row]:
    if arrival.worker_id is None:
        return []
    return tx.all(
        "SELECT s.token, s.batch_id, s.participant_id, s.outcome, s.trials_planned, s.provisional,"
        " i.assignment_id"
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
