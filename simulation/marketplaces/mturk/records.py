"""HITs and assignments, and how the API shows them."""

from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any
from xml.etree import ElementTree

from attention_mnist.simulation.marketplaces.books import share
from attention_mnist.simulation.marketplaces.marketplace import Place

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
LARGE_HIT = 10  # from this many assignments on, the fee on rewards doubles
MASTERS = ("2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6")
_ECHOED = (
    "Title",
    "Description",
    "Question",
    "Keywords",
    "RequesterAnnotation",
    "AssignmentDurationInSeconds",
)


class RequestError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def to_cents(dollars: str) -> int:
    return int(Decimal(dollars) * 100)


def to_dollars(cents: int) -> str:
    return f"{Decimal(cents) / 100:.2f}"


def fee_cents(cents: int, percent: int = 20) -> int:
    return max(1, share(cents, Fraction(percent, 100)))


@dataclass(frozen=True)
class Question:
    frame_height_px: int
    url: str = ""
    html: str = ""  # which MTurk serves itself


@dataclass
class Assignment:
    place: Place
    status: str = "Accepted"  # or Returned and Abandoned, which the API never shows either
    listed: bool = False
    fields: dict[str, Any] = field(default_factory=dict)

    def shown(self) -> dict[str, Any]:
        ids = {"AssignmentId": self.place.id, "WorkerId": self.place.worker_id, "HITId": self.place.offer_id}
        return {**ids, "AssignmentStatus": self.status, **self.fields}


@dataclass
class Hit:
    id: str
    request: dict[str, Any]
    question: Question
    created_at_s: float
    expires_at_s: float
    places: int
    disposed: bool = False
    assignments: list[Assignment] = field(default_factory=list)
    freed_ids: list[str] = field(default_factory=list)

    @property
    def reward_cents(self) -> int:
        return to_cents(self.request["Reward"])

    @property
    def requirements(self) -> list[dict[str, Any]]:
        return list(self.request.get("QualificationRequirements", []))

    @property
    def is_large(self) -> bool:
        return bool(self.request["MaxAssignments"] >= LARGE_HIT)

    @property
    def fee_cents(self) -> int:
        masters = any(each["QualificationTypeId"] in MASTERS for each in self.requirements)
        return fee_cents(self.reward_cents, 20 + 20 * self.is_large + 5 * masters)

    @property
    def place_cents(self) -> int:
        return self.reward_cents + self.fee_cents

    def count(self, *statuses: str) -> int:
        return sum(assignment.status in statuses for assignment in self.assignments)

    def places_free(self, now_s: float) -> int:
        taken = self.count("Accepted", "Submitted", "Approved", "Rejected")
        return self.places - taken if now_s < self.expires_at_s and not self.disposed else 0

    def held_cents(self, now_s: float) -> int:
        return (self.places_free(now_s) + self.count("Accepted", "Submitted")) * self.place_cents

    def status(self, now_s: float) -> str:
        if self.disposed:
            return "Disposed"
        if self.places_free(now_s):
            return "Assignable"
        return "Unassignable" if self.count("Accepted") else "Reviewable"

    def shown(self, now_s: float) -> dict[str, Any]:
        return {name: self.request[name] for name in _ECHOED if name in self.request} | {
            "HITId": self.id,
            "HITTypeId": f"T{self.id}",
            "HITGroupId": f"G{self.id}",
            "HITStatus": self.status(now_s),
            "HITReviewStatus": "NotReviewed",
            "CreationTime": self.created_at_s,
            "Expiration": self.expires_at_s,
            "Reward": to_dollars(self.reward_cents),
            "MaxAssignments": self.places,
            "AutoApprovalDelayInSeconds": self.request["AutoApprovalDelayInSeconds"],
            "QualificationRequirements": self.requirements,
            "NumberOfAssignmentsPending": self.count("Accepted"),
            "NumberOfAssignmentsAvailable": self.places_free(now_s),
            "NumberOfAssignmentsCompleted": self.count("Approved", "Rejected"),
        }


def answer_xml(fields: dict[str, str]) -> str:
    root = ElementTree.Element("QuestionFormAnswers", xmlns=f"{SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd")
    for name, value in fields.items():
        answer = ElementTree.SubElement(root, "Answer")
        ElementTree.SubElement(answer, "QuestionIdentifier").text = name
        ElementTree.SubElement(answer, "FreeText").text = value
    return '<?xml version="1.0" encoding="ASCII"?>' + ElementTree.tostring(root).decode()
