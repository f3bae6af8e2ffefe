"""Reconciles one batch: our sessions, the recruiter's submissions and the ledger. It moves no money."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from attention_mnist.core.oversight import confirm_session, exclude_session, restore_session
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.claims import (
    claim_sessions,
    claim_submissions,
    digest,
    get_claim,
    list_claims,
)
from attention_mnist.core.recruiting.dues import Claim, Purpose
from attention_mnist.core.recruiting.ledger import (
    IN_DOUBT,
    Payment,
    batch_payments,
    book,
    claim_payments,
    move,
    needs_booking,
)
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
from attention_mnist.core.study import Study

UNMATCHED = "never matched with a submission"
CLAIMS_PER_TRANSACTION = 200  # so that participants' clicks never wait long

_REASONS: dict[Purpose, str] = {
    "bonus": "Bonus for your answers",
    "partial": "Pay for the part that you did",
    "compensation": "Compensation for your time",
}


@dataclass
class Books:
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
        claims, payments = self.read()
        self.sessions = sum(claim.session_id is not None for claim in claims)
        self._book(claims, payments)
        if self.market:
            self.judge_arrivals(claims)
            self.look_for_doubtful(claims, payments)
            self._keep_out(self.market, claims)

    def read(self) -> tuple[list[Claim], dict[int, dict[Purpose, Payment]]]:
        payments: dict[int, dict[Purpose, Payment]] = defaultdict(dict)
        with self.study.database.read() as tx:
            for payment in batch_payments(tx, self.batch.id):
                payments[payment.claim_id][payment.purpose] = payment
            return list_claims(tx, self.batch.id), payments

    def read_one(self, claim_id: int) -> tuple[Claim, dict[Purpose, Payment]]:
        with self.study.database.write() as tx:
            return get_claim(tx, claim_id), claim_payments(tx, claim_id)

    def submission(self, claim: Claim) -> Submission:
        """Whom the recruiter says submitted. Failing that, who the arrival said they were."""
        if claim.digest in self.submissions:
            return self.submissions[claim.digest]
        with self.study.database.read() as tx:
            ids = tx.tuples(
                "SELECT worker_id, assignment_id FROM identities WHERE session_id = :id", id=claim.session_id
            )
        if not ids or claim.status != "missing":
            raise Declined(f"The recruiter lists no submission for {claim.name}.")
        return Submission(ids[0][0], ids[0][1], "missing")

    def bonus(self, claim: Claim, payment: Payment) -> Bonus:
        reference = (
            f"{(claim.digest or claim.name)[:12]}-{payment.purpose}"  # the same after restoring a backup
        )
        reason = f'{_REASONS[payment.purpose]} in "{self.study.settings.title}". Thank you. Ref. {reference}'
        token = f"{self.study.id}-{reference}-{payment.refusals}"
        return Bonus(reference, token, self.submission(claim), payment.amount_cents, reason)

    def is_in_records(self, claim: Claim, payment: Payment) -> bool:
        """The records give amounts only, so those that our other payments explain do not count."""
        assert self.market
        seen = self.market.amounts_paid(self.bonus(claim, payment)).count(payment.amount_cents)
        return bool(seen) and seen > sum(
            other.state == "paid" and other.amount_cents == payment.amount_cents
            for other in self.read_one(claim.id)[1].values()
            if other.purpose not in ("base", payment.purpose)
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
                continue
            given_up = claim.decision or now_s > self.last_chance_s(claim.started_at_s)
            if given_up and claim.outcome and not claim.excluded_reason:
                with self.study.database.write() as tx:
                    exclude_session(tx, claim.session_id, UNMATCHED)

    def _book(self, claims: list[Claim], payments: dict[int, dict[Purpose, Payment]]) -> None:
        stale = [claim.id for claim in claims if needs_booking(self.batch, claim, payments[claim.id])]
        for start in range(0, len(stale), CLAIMS_PER_TRANSACTION):
            with self.study.database.write() as tx:
                for claim_id in stale[start : start + CLAIMS_PER_TRANSACTION]:
                    book(tx, self.batch, claim_id, self.study.clock())

    def look_for_doubtful(self, claims: list[Claim], payments: dict[int, dict[Purpose, Payment]]) -> None:
        trouble: MarketplaceError | None = None
        for claim in claims:
            for payment in payments[claim.id].values():
                if payment.purpose == "base" or payment.state not in IN_DOUBT:
                    continue
                found = False
                try:
                    found = not trouble and self.is_in_records(claim, payment)
                except (Blocked, InDoubt) as error:
                    trouble = error
                except Declined:
                    pass  # as when the submission has been deleted: a person settles it
                self._record_search(payment, found)
        if trouble:
            raise trouble

    def _record_search(self, payment: Payment, found: bool) -> None:
        now_s = self.study.clock()
        with self.study.database.write() as tx:
            if found:
                move(tx, payment, "paid", paid_at_s=now_s, note="")
            elif payment.state == "sending" and payment.confirm_by_s is None:
                move(tx, payment, "unconfirmed", note="The run that was sending it was interrupted.")
            elif payment.state == "sending" and now_s > (payment.confirm_by_s or 0):
                move(tx, payment, "unconfirmed", note="It was accepted, but has not appeared since.")

    def _keep_out(self, market: Marketplace, claims: list[Claim]) -> None:
        done = []
        with suppress(MarketplaceError):  # the next sync tries again, and the server refuses repeats anyway
            for claim in claims:
                if not claim.kept_out and claim.digest in self.submissions:
                    market.keep_out(self.submissions[claim.digest])
                    done.append({"id": claim.id})
        if done:
            with self.study.database.write() as tx:
                tx.run_many("UPDATE claims SET kept_out = 1 WHERE id = :id", done)
