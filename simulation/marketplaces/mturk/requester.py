"""MTurk's requester API. Methods are named as its operations are."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attention_mnist.simulation.marketplaces.clock import DAY_S
from attention_mnist.simulation.marketplaces.mturk.checks import invalid, read_question
from attention_mnist.simulation.marketplaces.mturk.market import MturkMarket
from attention_mnist.simulation.marketplaces.mturk.records import (
    LARGE_HIT,
    Assignment,
    Hit,
    RequestError,
    fee_cents,
    to_cents,
    to_dollars,
)

Json = dict[str, Any]

_SETTLING_S = 5  # at most; a new HIT cannot be extended at once


class Requester:
    def __init__(self, market: MturkMarket) -> None:
        self._market = market
        self._clock = market.clock
        self._tokens = market.tokens

    def get_account_balance(self, _: Json) -> Json:
        return {
            "AvailableBalance": to_dollars(max(self._market.available_cents, 0)),
            "OnHoldBalance": to_dollars(self._market.held_cents),
        }

    def create_hit(self, given: Json) -> Json:
        request = {"MaxAssignments": 1, "AutoApprovalDelayInSeconds": 30 * DAY_S} | given
        hit_id, now_s = self._market.new_id(), self._clock()
        with self._once("HitAlreadyExists", given.get("UniqueRequestToken"), f'The HIT with ID "{hit_id}"'):
            question = read_question(given.get("Question", ""))
            expires_at_s = now_s + request["LifetimeInSeconds"]
            hit = Hit(hit_id, request, question, now_s, expires_at_s, request["MaxAssignments"])
            for requirement in hit.requirements:
                self._market.qualifications.check(requirement)
            self._afford(hit.held_cents(now_s))
        self._market.hits[hit.id] = hit
        return {"HIT": hit.shown(now_s)}

    def get_hit(self, given: Json) -> Json:
        return {"HIT": self._hit(given).shown(self._clock())}

    def list_hits(self, given: Json) -> Json:
        hits = [hit.shown(self._clock()) for hit in reversed(self._market.hits.values()) if not hit.disposed]
        return _page("HITs", hits, given)

    def create_additional_assignments_for_hit(self, given: Json) -> None:
        hit, more = self._hit(given), given["NumberOfAdditionalAssignments"]
        with self._once("DuplicateCall", given.get("UniqueRequestToken")):
            self._require_settled(hit)
            if not hit.is_large and hit.places + more >= LARGE_HIT:
                raise RequestError(
                    "InvalidMaximumAssignmentsIncrease",
                    "A HIT made with fewer than 10 assignments cannot be extended to 10 or more.",
                )
            self._afford(more * hit.place_cents)
        hit.places += more

    def update_expiration_for_hit(self, given: Json) -> None:
        hit, now_s = self._hit(given), self._clock()
        if given["ExpireAt"] > now_s:
            self._require_settled(hit)
            if hit.expires_at_s <= now_s:
                taken = hit.count("Accepted", "Submitted", "Approved", "Rejected")
                self._afford((hit.places - taken) * hit.place_cents)
        with self._once("DuplicateCall", (hit.id, given["ExpireAt"])):
            hit.expires_at_s = max(given["ExpireAt"], min(now_s, hit.expires_at_s))

    def delete_hit(self, given: Json) -> None:
        hit = self._hit(given)
        if (status := hit.status(self._clock())) != "Reviewable" or hit.count("Submitted"):
            raise RequestError("InvalidHITState", f"This HIT is currently in the state '{status}'.")
        hit.disposed = True

    def list_assignments_for_hit(self, given: Json) -> Json:
        hit, statuses = self._hit(given), given.get("AssignmentStatuses")
        listed = [each for each in hit.assignments if each.listed and not hit.disposed]
        return _page(
            "Assignments", [a.shown() for a in listed if not statuses or a.status in statuses], given
        )

    def get_assignment(self, given: Json) -> Json:
        assignment = self._assignment(given, "Submitted", "Approved", "Rejected")
        return {"Assignment": assignment.shown(), **self.get_hit({"HITId": assignment.place.offer_id})}

    def approve_assignment(self, given: Json) -> None:
        assignment = self._assignment(
            given, "Submitted", *["Rejected"] * given.get("OverrideRejection", False)
        )
        if assignment.status == "Rejected":
            if self._clock() > assignment.fields["SubmitTime"] + 30 * DAY_S:
                raise RequestError("InvalidAssignmentState", "The rejection is too old to be overridden.")
            self._afford(self._market.hits[assignment.place.offer_id].place_cents)
        self._afford(0)  # its cost is on hold already
        self._market.approve(assignment)

    def reject_assignment(self, given: Json) -> None:
        assignment = self._assignment(given, "Submitted")
        assignment.status = "Rejected"
        assignment.fields |= {"RejectionTime": self._clock(), "RequesterFeedback": given["RequesterFeedback"]}

    def send_bonus(self, given: Json) -> None:
        market, cents = self._market, to_cents(given["BonusAmount"])
        with self._once("DuplicateCall", given.get("UniqueRequestToken")):
            place = self._assignment(given, "Approved").place
            if place.worker_id != given["WorkerId"]:
                raise invalid("WorkerId", "this worker did not submit the assignment")
            if cents == 0:
                raise invalid("BonusAmount", "it must be above zero")
            self._afford(cents + fee_cents(cents))
        market.grant_bonus(place, cents, given["Reason"])

    def list_bonus_payments(self, given: Json) -> Json:
        if ("HITId" in given) == ("AssignmentId" in given):
            raise invalid("HITId and AssignmentId", "exactly one is required")
        if "HITId" in given:
            ids = {each.place.id for each in self._hit(given).assignments}
        else:
            ids = {self._assignment(given, "Submitted", "Approved", "Rejected").place.id}
        return _page(
            "BonusPayments", [row for row in self._market.bonuses if row["AssignmentId"] in ids], given
        )

    def notify_workers(self, given: Json) -> Json:
        reviewed = (a for a in self._market.assignments.values() if a.status in ("Approved", "Rejected"))
        known = {assignment.place.worker_id for assignment in reviewed}
        self._market.messages += [
            (each, given["MessageText"]) for each in given["WorkerIds"] if each in known
        ]
        failure = {
            "NotifyWorkersFailureCode": "HardFailure",
            "NotifyWorkersFailureMessage": "You have not approved or rejected work by this worker.",
        }
        strangers = [each for each in given["WorkerIds"] if each not in known]
        return {"NotifyWorkersFailureStatuses": [failure | {"WorkerId": each} for each in strangers]}

    def create_qualification_type(self, given: Json) -> Json:
        qualifications, type_id = self._market.qualifications, self._market.new_id()
        if any(each["Name"] == given["Name"] for each in qualifications.types.values()):
            raise RequestError(
                "QualificationTypeAlreadyExists",
                "You have already created a QualificationType with this name.",
            )
        created = given | {
            "QualificationTypeId": type_id,
            "CreationTime": self._clock(),
            "IsRequestable": True,
        }
        qualifications.types[type_id] = created
        self._market.later(self._market.lag_s, lambda: qualifications.searchable.append(type_id))
        return {"QualificationType": created}

    def get_qualification_type(self, given: Json) -> Json:
        return {"QualificationType": self._market.qualifications.own_type(given["QualificationTypeId"])}

    def list_qualification_types(self, given: Json) -> Json:
        qualifications, words = self._market.qualifications, given.get("Query", "").lower().split() or [""]
        types = [qualifications.types[type_id] for type_id in qualifications.searchable]
        found = [each for each in types if any(word in each["Name"].lower() for word in words)]
        return _page("QualificationTypes", found, given)

    def associate_qualification_with_worker(self, given: Json) -> None:
        name = self._market.qualifications.own_type(given["QualificationTypeId"])["Name"]
        key = given["QualificationTypeId"], given["WorkerId"]
        self._market.qualifications.scores[key] = given.get("IntegerValue", 1)
        if given.get("SendNotification", True):
            self._market.messages.append((given["WorkerId"], f"You were granted the qualification {name}."))

    def get_qualification_score(self, given: Json) -> Json:
        qualifications, key = self._market.qualifications, (given["QualificationTypeId"], given["WorkerId"])
        qualifications.own_type(key[0])
        if key not in qualifications.scores:
            raise RequestError(
                "QualificationDoesNotExist", "You requested a Qualification that does not exist."
            )
        held = {"QualificationTypeId": key[0], "WorkerId": key[1], "IntegerValue": qualifications.scores[key]}
        return {"Qualification": held | {"Status": "Granted"}}

    def _hit(self, given: Json) -> Hit:
        if given["HITId"] not in self._market.hits:
            raise RequestError("HITDoesNotExist", f"Hit {given['HITId']} does not exist.")
        return self._market.hits[given["HITId"]]

    def _assignment(self, given: Json, *statuses: str) -> Assignment:
        assignment = self._market.assignments.get(given["AssignmentId"])
        if assignment is None or self._market.hits[assignment.place.offer_id].disposed:
            raise RequestError(
                "AssignmentDoesNotExist", f"Assignment {given['AssignmentId']} does not exist."
            )
        if not assignment.listed or assignment.status not in statuses:
            message = f"This operation can be called with a status of: {', '.join(statuses)}"
            raise RequestError("InvalidAssignmentState", message)
        return assignment

    def _afford(self, cents: int) -> None:
        if cents > self._market.available_cents:
            raise RequestError("InsufficientFunds", "This Requester has insufficient funds in their account.")

    def _require_settled(self, hit: Hit) -> None:
        if hit.disposed or self._clock() < hit.created_at_s + min(self._market.lag_s, _SETTLING_S):
            raise RequestError("InvalidHITState", "This HIT cannot be changed in its present state.")

    @contextmanager
    def _once(self, code: str, token: object, subject: str = "") -> Iterator[None]:
        """A repeat within a day is an error, not a replay. After that, the token is as good as new."""
        used_at_s, message = self._tokens.get((code, token), (-DAY_S, ""))
        if token is not None and self._clock() < used_at_s + DAY_S:
            raise RequestError(code, message)
        repeat = f"The idempotency token has already been processed, in request {uuid.uuid4()}."
        if self._market.failed_calls_use_tokens and not subject:
            self._tokens[code, token] = self._clock(), repeat
        yield
        self._tokens[code, token] = self._clock(), f"{subject} already exists." if subject else repeat


def _page(name: str, rows: list[Json], given: Json) -> Json:
    """Every page that holds rows has a token, so the last page is an empty one."""
    start = given.get("NextToken", "p1:0").removeprefix("p1:")
    if not start.isdecimal():
        raise invalid("NextToken", "it was not issued here")
    page = rows[int(start) :][: given.get("MaxResults", 10)]
    more = {"NextToken": f"p1:{int(start) + len(page)}"} if page else {}
    return {name: page, "NumResults": len(page), **more}
