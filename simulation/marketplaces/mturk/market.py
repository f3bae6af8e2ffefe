"""MTurk's state, and what workers and the passing of time do to it."""

import string
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from attention_mnist.simulation.marketplaces.books import Payment
from attention_mnist.simulation.marketplaces.clock import DAY_S
from attention_mnist.simulation.marketplaces.marketplace import Declined, Marketplace, Offer, Place
from attention_mnist.simulation.marketplaces.mturk.qualifications import (
    HITS_APPROVED,
    LOCALE,
    PERCENT_APPROVED,
    Qualifications,
)
from attention_mnist.simulation.marketplaces.mturk.records import (
    Assignment,
    Hit,
    answer_xml,
    fee_cents,
    to_dollars,
)

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
_RESERVED_FIELDS = ("assignmentId", "hitId", "workerId", "turkSubmitTo")


class MturkMarket(Marketplace):
    name = "MTurk"

    def __init__(self, *, access_key: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.access_key = access_key  # None takes any
        self.failed_calls_use_tokens = True
        self.hits: dict[str, Hit] = {}
        self.assignments: dict[str, Assignment] = {}  # the latest under each id
        self.bonuses: list[dict[str, Any]] = []  # those that are listed so far
        self.qualifications = Qualifications()
        self.tokens: dict[tuple[str, object], tuple[float, str]] = {}  # when used, and what a repeat is told

    @property
    def expired_tokens(self) -> int:
        return sum(used_at_s + DAY_S <= self.clock() for used_at_s, _ in self.tokens.values())

    @property
    def held_cents(self) -> int:
        return sum(hit.held_cents(self.clock()) for hit in self.hits.values())

    @property
    def available_cents(self) -> int:
        return self.books.balance_cents - self.held_cents

    def new_id(self, prefix: str = "3", length: int = 30) -> str:
        return prefix + "".join(self._random.choices(string.ascii_uppercase + string.digits, k=length - 1))

    def new_worker(
        self,
        country: str | None = None,
        percent_approved: int | None = None,
        hits_approved: int | None = None,
    ) -> str:
        worker_id = self.new_id("A", 14)
        profile = {LOCALE: country, PERCENT_APPROVED: percent_approved, HITS_APPROVED: hits_approved}
        for type_id, score in profile.items():
            if score is not None:
                self.qualifications.scores[type_id, worker_id] = score
        return worker_id

    def offers(self) -> list[Offer]:
        with self.turn():
            return [
                Offer(hit.id, hit.request["Title"], hit.reward_cents, free)
                for hit in self.hits.values()
                if (free := hit.places_free(self.clock()))
            ]

    def may_take(self, worker_id: str, offer_id: str) -> bool:
        hit = self.hits[offer_id]
        holders = [
            each.place.worker_id for each in hit.assignments if each.status not in ("Returned", "Abandoned")
        ]
        return worker_id not in holders and all(
            self.qualifications.is_met(requirement, worker_id) for requirement in hit.requirements
        )

    def preview_url(self, hit_id: str) -> str:
        return self._question_url(self.hits[hit_id], assignmentId=PREVIEW, hitId=hit_id)

    def forged_url(self, place: Place) -> str:
        return self._work_url(self.hits[place.offer_id], self.new_worker(), place.id)

    def history(self, worker_id: str) -> list[tuple[Place, str]]:
        with self.turn():
            everyone = (each for hit in self.hits.values() for each in hit.assignments)
            return [(each.place, each.status) for each in everyone if each.place.worker_id == worker_id]

    def give_back(self, place: Place) -> None:
        with self.turn():
            self._free(self._being_worked_on(place.id, place.worker_id), "Returned")

    def submit(self, form: Mapping[str, str], worker_id: str | None = None) -> None:
        """The form that the worker's browser posts to /mturk/externalSubmit."""
        with self.turn():
            if form.get("assignmentId") == PREVIEW:
                raise Declined("You must accept the HIT before you can submit it.")
            assignment = self._being_worked_on(form.get("assignmentId", ""), worker_id)
            if not (answers := {name: value for name, value in form.items() if name not in _RESERVED_FIELDS}):
                raise Declined("The form holds no answer.")
            delay_s = self.hits[assignment.place.offer_id].request["AutoApprovalDelayInSeconds"]
            assignment.status = "Submitted"
            assignment.fields |= {
                "SubmitTime": self.clock(),
                "AutoApprovalTime": self.clock() + delay_s,
                "Answer": answer_xml(answers),
            }
            self.late_submissions += self.lag_s > 0
            self.later(self.lag_s, lambda: setattr(assignment, "listed", True))
            self.later(
                delay_s, lambda: self.approve(assignment) if assignment.status == "Submitted" else None
            )

    def approve(self, assignment: Assignment) -> None:
        place, hit = assignment.place, self.hits[assignment.place.offer_id]
        assignment.status = "Approved"
        assignment.fields["ApprovalTime"] = self.clock()
        self.books.payments.append(
            Payment(place.worker_id, place.id, "reward", hit.reward_cents, hit.fee_cents)
        )

    def grant_bonus(self, place: Place, cents: int, reason: str) -> None:
        self.books.payments.append(Payment(place.worker_id, place.id, "bonus", cents, fee_cents(cents)))
        self.messages.append((place.worker_id, reason))
        row = {"WorkerId": place.worker_id, "AssignmentId": place.id, "Reason": reason}
        granted = {"BonusAmount": to_dollars(cents), "GrantTime": self.clock()}
        self.later(self.lag_s, lambda: self.bonuses.append(row | granted))

    def _take(self, worker_id: str, offer_id: str) -> Place:
        hit = self.hits[offer_id]
        assignment_id = hit.freed_ids.pop() if hit.freed_ids else self.new_id()
        place = Place(worker_id, hit.id, assignment_id, self._work_url(hit, worker_id, assignment_id))
        duration_s = hit.request["AssignmentDurationInSeconds"]
        assignment = Assignment(
            place, fields={"AcceptTime": self.clock(), "Deadline": self.clock() + duration_s}
        )
        hit.assignments.append(assignment)
        self.assignments[assignment_id] = assignment
        self.later(duration_s, lambda: self._free(assignment, "Abandoned"))
        return place

    def _work_url(self, hit: Hit, worker_id: str, assignment_id: str) -> str:
        submit_to = self.url + self._random.choice(("", "/"))  # both forms have been seen
        return self._question_url(
            hit, assignmentId=assignment_id, hitId=hit.id, turkSubmitTo=submit_to, workerId=worker_id
        )

    def _being_worked_on(self, assignment_id: str, worker_id: str | None) -> Assignment:
        assignment = self.assignments.get(assignment_id)
        if (
            not assignment
            or assignment.status != "Accepted"
            or worker_id not in (None, assignment.place.worker_id)
        ):
            raise Declined("You are not working on this assignment: it was submitted, returned or timed out.")
        return assignment

    def _free(self, assignment: Assignment, status: str) -> None:
        if assignment.status == "Accepted":
            assignment.status = status
            self.hits[assignment.place.offer_id].freed_ids.append(assignment.place.id)

    def _question_url(self, hit: Hit, **parameters: str) -> str:
        url = hit.question.url or f"{self.url}/question/{hit.id}"
        return url + ("&" if "?" in url else "?") + urlencode(parameters)
