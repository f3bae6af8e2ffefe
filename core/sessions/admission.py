"""The requests with which people arrive, consent and come back. Nothing of them is stored before consent."""

import threading
from collections import Counter
from collections.abc import Callable

from attention_mnist.core.recruiting.batches import Batch, batch_with_link, get_batch
from attention_mnist.core.recruiting.recruiter import Arrival, Recruiter, RecruiterUnavailable, Refusal
from attention_mnist.core.recruiting.roster import as_listed
from attention_mnist.core.sessions.documents import filled_document, shown_terms, to_html, version_of
from attention_mnist.core.sessions.eligibility import readmit, require_room
from attention_mnist.core.sessions.enrolment import enrol
from attention_mnist.core.sessions.requests import Arrive, Consent
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.sessions.states import Recruiters, session_state
from attention_mnist.core.sessions.task import State
from attention_mnist.core.sessions.trials import end_overdue_trial
from attention_mnist.core.store.batches import count_arrival
from attention_mnist.core.store.sessions import EarlierSession, sessions_of_worker, token_of_visit
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder

MOST_WAITING_ON_RECRUITERS = 24  # so that a marketplace that hangs leaves threads for sessions under way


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
                require_room(study, tx, batch, self._recruiters[batch.recruiter], arrival, earlier)
        if token:
            return self._resume(token)
        terms = shown_terms(study, batch)
        state = {"stage": "consent", "trials_done": 0, "trials_planned": terms["trials"], "terms": terms}
        if arrival.preview:
            return state | {"stage": "preview"}
        with study.database.write() as tx:
            count_arrival(tx, batch.id, "visits")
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
                count_arrival(tx, batch.id, "turned_away")
            raise

    def decline(self, request: Arrive, address: str) -> State:
        """Adds one to a count. Who it was is not asked."""
        with self._study.database.write() as tx:
            count_arrival(tx, self._batch_of(tx, request, address, "decline").id, "declined")
        return {}

    def go_on(self, token: str) -> State:
        """Lets someone who passed the idle limit carry on, if there is still room for them."""
        with open_session(self._study, token=token) as session:
            batch, arrival, vanished = session.batch, session.arrival, session.outcome == "vanished"
        if vanished:
            arrival = self._ask(batch, lambda recruiter: recruiter.recheck(batch, arrival))
            with open_session(self._study, token=token) as session:
                if session.outcome == "vanished":
                    readmit(session, self._recruiters[batch.recruiter], arrival)
        return self._resume(token)

    def _enter(self, batch: Batch, arrival: Arrival, request: Consent) -> str:
        with self._study.database.write() as tx:
            tx.lock("coverage")
            earlier = _earlier_sessions(tx, batch, arrival)
            if token := _token_to_resume(earlier, batch, arrival) or token_of_visit(tx, request.visit):
                return token
            batch = get_batch(tx, batch.id)  # it may have closed while the recruiter was asked
            require_room(self._study, tx, batch, self._recruiters[batch.recruiter], arrival, earlier)
            return enrol(self._study, tx, batch, arrival, request, earlier)

    def _batch_of(self, tx: Transaction, request: Arrive, address: str, step: str) -> Batch:
        batch = batch_with_link(tx, request.link)
        if batch is None or batch.recruiter not in self._recruiters:
            raise Refusal("invalid_link")
        if batch.kind == "live":  # a simulated crowd comes from one address by design
            self._limit_arrivals(address, step)
        return batch

    def _identify(self, request: Arrive, address: str) -> tuple[Batch, Arrival]:
        with self._study.database.read() as tx:
            batch = self._batch_of(tx, request, address, type(request).__name__)
        arrival = self._ask(batch, lambda recruiter: recruiter.arrive(batch, request.query))
        if batch.has_roster:
            with self._study.database.read() as tx:
                arrival = as_listed(tx, batch, arrival)
        return batch, arrival

    def _ask(self, batch: Batch, question: Callable[[Recruiter], Arrival]) -> Arrival:
        if batch.is_over:
            raise Refusal("closed")
        if not self._recruiter_turns.acquire(blocking=False):
            raise RecruiterUnavailable("Too many arrivals are waiting for the recruiter.")
        try:
            return question(self._recruiters[batch.recruiter])
        finally:
            self._recruiter_turns.release()

    def _limit_arrivals(self, address: str, step: str) -> None:
        if (minute := int(self._study.clock() // 60)) != self._minute:
            self._minute, self._arrivals = minute, Counter()
        self._arrivals[address, step] += 1
        if self._arrivals[address, step] > self._study.settings.server.arrivals_per_minute:
            raise Refusal("too_many_arrivals")

    def _resume(self, token: str) -> State:
        with open_session(self._study, token=token) as session:
            end_overdue_trial(session)
            return session_state(session, self._recruiters) | {"token": token}


def _earlier_sessions(tx: Transaction, batch: Batch, arrival: Arrival) -> list[EarlierSession]:
    if arrival.worker_id is None:
        return []
    return sessions_of_worker(tx, batch.recruiter, arrival.worker_id, batch.kind)


def _token_to_resume(earlier: list[EarlierSession], batch: Batch, arrival: Arrival) -> str | None:
    place = batch.id, arrival.assignment_id
    return next((each.token for each in earlier if (each.batch_id, each.assignment_id) == place), None)
