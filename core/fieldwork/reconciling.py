"""Reconciles one batch: our sessions, the recruiter's submissions and the ledger. It moves no money."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from attention_mnist.core.oversight import confirm_session, exclude_session, restore_session
from attention_mnist.core.payments.claims import claim_sessions, claim_submissions, digest
from attention_mnist.core.payments.ledger import book, needs_booking
from attention_mnist.core.payments.marketplace_records import (
    correct_fees,
    enter_screen_outs,
    is_news,
    paid_as,
    take_over,
)
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.marketplace import (
    RECORDS_LAG_S,
    Blocked,
    Bonus,
    Declined,
    InDoubt,
    Marketplace,
    MarketplaceError,
    Offer,
    Submission,
)
from attention_mnist.core.store.backup_facts import restore_time_s
from attention_mnist.core.store.batches import grow_places, move_status, update_details
from attention_mnist.core.store.claims import (
    KEY_CHARS,
    Claim,
    find_claims,
    get_claim,
    insert_claim,
    update_claim,
)
from attention_mnist.core.store.ledger import IN_DOUBT, Payment, Purpose, claim_payments, find_payments, move
from attention_mnist.core.store.people import find_people, set_participant
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import try_again_in

UNMATCHED = "never matched with a submission"
CLAIMS_PER_TRANSACTION = 200  # so that participants' clicks never wait long

_NOT_SHOWN = "It was accepted, but has not appeared since."
_INTERRUPTED = "The run that was sending it was interrupted."
_REASONS: dict[Purpose, str] = {
    "bonus": "Bonus for your answers",
    "partial": "Pay for the part that you did",
    "compensation": "Compensation for your time",
}


@dataclass
class Reconciler:
    """Use it only while holding the `payments` turn."""

    study: Study
    batch: Batch
    market: Marketplace | None
    offer: Offer | None = None
    sessions: int = 0
    submissions: dict[str, Submission] = field(default_factory=dict)  # by digest

    def reconcile(self) -> None:
        if self.market:
            self.offer = self.market.offer()
            self.submissions = {
                digest(self.batch, each.worker_id, each.assignment_id): each
                for each in self.offer.submissions
            }
        with self.study.database.write() as tx:
            claim_sessions(tx, self.batch)
            claim_submissions(tx, self.batch, self.submissions.values())
            if self.offer:
                self._count_places(tx, self.offer)
            if self.offer and self.offer.has_deleted:
                # Only reviewed work can be deleted, and a rejection is the rare case.
                for claim in find_claims(tx, batch_id=self.batch.id, status="submitted"):
                    if claim.digest not in self.submissions:
                        update_claim(tx, claim.id, status="approved")
        claims, payments = self.read()
        self.sessions = sum(claim.session_id is not None for claim in claims)
        self._book(claims, payments)
        if self.market:
            self.judge_arrivals(claims)
            self.read_records()
            self._keep_out(self.market, claims)

    def _count_places(self, tx: Transaction, offer: Offer) -> None:
        """What was done on the marketplace's own site, or by a later database, counts too."""
        batch_id = self.batch.id
        grow_places(tx, batch_id, offer.places)
        if offer.places:
            move_status(tx, batch_id, "open", "draft")
        if offer.on_offer and offer.places > self.batch.details.get("published", 0):
            update_details(tx, batch_id, published=offer.places)

    def read(self) -> tuple[list[Claim], dict[int, dict[Purpose, Payment]]]:
        payments: dict[int, dict[Purpose, Payment]] = defaultdict(dict)
        with self.study.database.read() as tx:
            for payment in find_payments(tx, batch_id=self.batch.id):
                payments[payment.claim_id][payment.purpose] = payment
            return find_claims(tx, batch_id=self.batch.id), payments

    def read_one(self, claim_id: int) -> tuple[Claim, dict[Purpose, Payment]]:
        with self.study.database.write() as tx:
            return get_claim(tx, claim_id), claim_payments(tx, claim_id)

    def submission(self, claim: Claim) -> Submission:
        """Whom the recruiter says submitted. Failing that, who the arrival said they were."""
        if claim.digest in self.submissions:
            return self.submissions[claim.digest]
        with self.study.database.read() as tx:
            people = find_people(tx, session_id=claim.session_id)
        if not (people and (worker_id := people[0].worker_id)) or claim.status != "missing":
            raise Declined(f"The recruiter lists no submission for {claim.name}.")
        return Submission(worker_id, people[0].assignment_id or "", "missing")

    def bonus(self, claim: Claim, payment: Payment) -> Bonus:
        reference = f"{claim.key}-{payment.purpose}"
        reason = f'{_REASONS[payment.purpose]} in "{self.study.settings.title}". Thank you. Ref. {reference}'
        token = f"{self.study.id}-{reference}-{payment.refusals}"
        return Bonus(claim.key, reference, token, self.submission(claim), payment.amount_cents, reason)

    def look_up(self, claim: Claim) -> dict[Purpose, Payment]:
        """A claim's payments, after taking over what the marketplace's records show for it."""
        assert self.market
        amounts = self.market.amounts_paid(claim.key, self.submission(claim))
        with self.study.database.write() as tx:
            take_over(tx, self.batch, claim.id, amounts, self.study.clock())
            return claim_payments(tx, claim.id)

    def read_records(self) -> None:
        """Brings the ledger to what the marketplace has paid, whoever sent it."""
        assert self.market
        self._look_for_doubtful(*self.read())
        claims, payments = self.read()
        totals = self.market.totals()
        bonuses = paid_as((each for rows in payments.values() for each in rows.values()), bonus=True)
        if not totals or totals.bonus_cents != sum(each.amount_cents for each in bonuses):
            self._take_over_all(self.market, claims, payments)
        with self.study.database.write() as tx:
            tx.lock("budget")
            if totals:
                enter_screen_outs(tx, self.batch, claims, totals, self.study.clock())
            correct_fees(tx, self.batch, totals)

    def _take_over_all(
        self, market: Marketplace, claims: list[Claim], payments: dict[int, dict[Purpose, Payment]]
    ) -> None:
        ids = {claim.key: claim.id for claim in claims}
        listed = {key[:KEY_CHARS]: each for key, each in self.submissions.items()}
        for key, amounts in market.all_amounts_paid(listed).items():
            if is_news(payments[ids[key]].values() if key in ids else (), amounts):
                with self.study.database.write() as tx:
                    # A claim that we lack is compensation for a session that a restore has lost.
                    claim_id = ids.get(key) or insert_claim(tx, self.batch.id, digest=key)
                    take_over(tx, self.batch, claim_id, amounts, self.study.clock())

    def lagging(self, *, paying: Purpose | None = None) -> str | None:
        """Why money must wait, if another copy of the database may have sent bonuses that do not show yet."""
        assert self.market
        now_s = self.study.clock()
        if (sent_at_s := self.market.paid_elsewhere_at_s()) is None:
            with self.study.database.write() as tx:
                approvals = [
                    each for each in find_payments(tx, batch_id=self.batch.id) if each.purpose == "base"
                ]
                signs_s = [each.paid_at_s for each in approvals if each.sent_at_s is None]  # not from here
                signs_s.append(restore_time_s(tx, now_s) if paying else None)
                # Version 0.1.0 left no mark, and no approval gives away a leaver's payment.
                if paying == "partial" and not self.batch.terms.pays_finished_trials:
                    signs_s.append(get_batch(tx, self.batch.id).details.get("unmarked_at_s", now_s))
                    update_details(tx, self.batch.id, unmarked_at_s=signs_s[-1])
            sent_at_s = max(filter(None, signs_s), default=0)
        if (wait_s := sent_at_s + RECORDS_LAG_S - now_s) <= 0:
            return None
        return (
            "Another copy of this database may have sent bonuses that the recruiter does not show yet, "
            f"so no bonus is sent and no place is opened for now. {try_again_in(wait_s)}"
        )

    def last_chance_s(self, started_at_s: float) -> float:
        """When a submission by someone who started at this time can no longer turn up."""
        return float(started_at_s + self.batch.details["allowed_s"] + RECORDS_LAG_S)

    def judge_arrivals(self, claims: list[Claim]) -> None:
        """An unverified arrival counts for good once it is matched, and not at all if it never is."""
        now_s = self.study.clock()
        for claim in claims:
            if not claim.provisional or claim.session_id is None or claim.started_at_s is None:
                continue
            if claim.status != "missing" or claim.decision == "compensated":
                with self.study.database.write() as tx:
                    confirm_session(tx, claim.session_id)
                    if claim.excluded_reason == UNMATCHED:
                        restore_session(tx, claim.session_id)
                    self._join_earlier_session(tx, claim.session_id)
                continue
            given_up = claim.decision or now_s > self.last_chance_s(claim.started_at_s)
            if given_up and claim.outcome and not claim.excluded_reason:
                with self.study.database.write() as tx:
                    exclude_session(tx, claim.session_id, UNMATCHED)

    def _join_earlier_session(self, tx: Transaction, session_id: int) -> None:
        """A worker can start twice before either is verified. Both are paid, and they are one participant."""
        [own] = find_people(tx, session_id=session_id)
        same = {"recruiter": own.recruiter, "worker_id": own.worker_id, "kind": own.kind, "provisional": 0}
        if own.worker_id and (others := [each for each in find_people(tx, **same) if each != own]):
            set_participant(tx, session_id, others[0].participant_id)
            if not self.study.settings.session.allow_repeats:
                exclude_session(tx, session_id, "took part twice")

    def _book(self, claims: list[Claim], payments: dict[int, dict[Purpose, Payment]]) -> None:
        stale = [claim.id for claim in claims if needs_booking(self.batch, claim, payments[claim.id])]
        for start in range(0, len(stale), CLAIMS_PER_TRANSACTION):
            with self.study.database.write() as tx:
                for claim_id in stale[start : start + CLAIMS_PER_TRANSACTION]:
                    book(tx, self.batch, claim_id, self.study.clock())

    def _look_for_doubtful(self, claims: list[Claim], payments: dict[int, dict[Purpose, Payment]]) -> None:
        trouble: MarketplaceError | None = None
        for claim in claims:
            doubtful = [p for p in payments[claim.id].values() if p.purpose != "base" and p.state in IN_DOUBT]
            try:
                if doubtful and not trouble:
                    self.look_up(claim)
            except (Blocked, InDoubt) as error:
                trouble = error
            except Declined:
                pass  # as when the submission has been deleted: a person settles it
            for payment in doubtful:
                self._give_up_waiting(payment)
        if trouble:
            raise trouble

    def _give_up_waiting(self, payment: Payment) -> None:
        """Does nothing to a payment that has just been found."""
        if payment.state == "sending" and self.study.clock() > (payment.confirm_by_s or 0):
            accepted = payment.confirm_by_s is not None
            with self.study.database.write() as tx:
                move(tx, payment, "unconfirmed", note=_NOT_SHOWN if accepted else _INTERRUPTED)

    def _keep_out(self, market: Marketplace, claims: list[Claim]) -> None:
        done = []
        with suppress(MarketplaceError):  # the next sync tries again, and the server refuses repeats anyway
            for claim in claims:
                if not claim.kept_out and claim.digest in self.submissions:
                    market.keep_out(self.submissions[claim.digest])
                    done.append(claim.id)
        if done:
            with self.study.database.write() as tx:
                for claim_id in done:
                    update_claim(tx, claim_id, kept_out=1)
