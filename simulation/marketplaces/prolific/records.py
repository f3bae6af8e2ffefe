"""Studies and submissions, and how the API shows them."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from attention_mnist.simulation.marketplaces.marketplace import Place
from attention_mnist.simulation.marketplaces.prolific.bodies import StudyFields

Json = dict[str, Any]

AT_WORK = ("RESERVED", "ACTIVE")


class ApiError(Exception):
    def __init__(self, status: int, detail: str | dict[str, list[str]]) -> None:
        super().__init__(detail)
        self.status, self.detail = status, detail


def timestamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@dataclass
class Submission:
    place: Place
    started_at: str
    status: str = "ACTIVE"
    handed_in: bool = False  # the status can trail this
    completed_at: str | None = None
    code: str | None = None
    return_requested: str | None = None
    listed_bonuses_cents: list[int] = field(default_factory=list)

    def as_row(self) -> Json:
        row = {"participant_id": self.place.worker_id, "study_code": self.code, "has_siblings": False}
        return self._shared() | row

    def in_full(self) -> Json:
        return self._shared() | {
            "participant": self.place.worker_id,
            "study_id": self.place.offer_id,
            "parent_study_id": None,
            "entered_code": self.code,
            "bonus_payments": list(self.listed_bonuses_cents),
        }

    def _shared(self) -> Json:
        return {
            "id": self.place.id,
            "status": self.status,
            "started_at": self.started_at,
            "completed_at": self.completed_at,
            "return_requested": self.return_requested,
        }


@dataclass
class Study:
    id: str
    fields: StudyFields
    phase: str = "UNPUBLISHED"  # as the researcher set it
    submissions: list[Submission] = field(default_factory=list)

    def count(self, *statuses: str) -> int:
        counts = Counter(submission.status for submission in self.submissions)
        return sum(counts[status] for status in statuses)

    @property
    def places_free(self) -> int:
        return self.fields.total_available_places - self.count(*AT_WORK, "AWAITING REVIEW", "APPROVED")

    @property
    def places_on_offer(self) -> int:
        at_once = self.fields.submissions_config.max_concurrent_submissions or -1
        free = self.places_free if at_once < 0 else min(self.places_free, at_once - self.count(*AT_WORK))
        return max(free, 0) if self.status == "ACTIVE" else 0

    @property
    def places_held(self) -> int:
        on_offer = self.places_free if self.phase in ("PUBLISHING", "ACTIVE", "PAUSED") else 0
        return on_offer + self.count(*AT_WORK, "AWAITING REVIEW")

    @property
    def status(self) -> str:
        if self.phase in ("FILLED", "STOPPED"):
            return "AWAITING REVIEW" if self.count("AWAITING REVIEW") else "COMPLETED"
        return self.phase

    def in_full(self) -> Json:
        given = self.fields.model_dump(exclude_unset=True)
        return given | {"id": self.id, "status": self.status, "is_ready_to_publish": True}

    def as_row(self) -> Json:
        names = {"name", "internal_name", "reward", "total_available_places", "estimated_completion_time"}
        taken = self.fields.total_available_places - self.places_free
        return self.fields.model_dump(include=names) | {
            "id": self.id,
            "status": self.status,
            "places_taken": taken,
        }
