"""What Prolific demands of a request's body."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from attention_mnist.simulation.marketplaces.marketplace import is_secure


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class CodeAction(Body):
    action: Literal["MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE", "REQUEST_RETURN"]
    return_reason: str = ""

    @model_validator(mode="after")
    def _has_its_reason(self) -> Self:
        if (self.action == "REQUEST_RETURN") != bool(self.return_reason):
            raise ValueError("return_reason goes with REQUEST_RETURN, and only with it")
        return self


class CompletionCode(Body):
    code: str = Field(min_length=1)
    code_type: Literal[
        "COMPLETED", "FAILED_ATTENTION_CHECK", "FOLLOW_UP_STUDY", "GIVE_BONUS", "INCOMPATIBLE_DEVICE",
        "NO_CONSENT", "OTHER", "FIXED_SCREENOUT", "SCREENED_IN", "SCREENED_OUT",
    ]  # fmt: skip
    actions: list[CodeAction]
    actor: Literal["participant", "researcher"] = "participant"

    @model_validator(mode="after")
    def _actions_agree(self) -> Self:
        if {"MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE"} <= {each.action for each in self.actions}:
            raise ValueError("a code cannot be both reviewed and approved automatically")
        return self


class Filter(Body):
    filter_id: str = Field(min_length=1)
    selected_values: list[str] = []
    selected_range: dict[Literal["lower", "upper"], int | float | str] = {}

    @model_validator(mode="after")
    def _selects_one_way(self) -> Self:
        if bool(self.selected_values) == bool(self.selected_range):
            raise ValueError("give selected_values or selected_range")
        return self


class SubmissionsConfig(Body):
    max_submissions_per_participant: int | None = 1
    max_concurrent_submissions: int | None = -1
    auto_rejection_categories: list[Literal["EXCEPTIONALLY_FAST"]] = []


class Cost(Body):
    reward: int = Field(gt=0)
    total_available_places: int = Field(gt=0)


class StudyFields(Cost):
    name: str = Field(min_length=1)
    description: str = Field(min_length=1)
    external_study_url: str
    prolific_id_option: Literal["question", "url_parameters", "not_required"]
    estimated_completion_time: float = Field(ge=1)
    maximum_allowed_time: float = 0
    completion_codes: list[CompletionCode] = Field(min_length=1)
    internal_name: str | None = None
    metadata: str | None = None
    project: str = ""
    device_compatibility: list[Literal["desktop", "tablet", "mobile"]] = []
    peripheral_requirements: list[Literal["audio", "camera", "download", "microphone"]] = []
    filters: list[Filter] | None = None
    filter_set_id: str | None = None
    study_labels: list[str] = []
    submissions_config: SubmissionsConfig = Field(default_factory=SubmissionsConfig)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        minutes = self.estimated_completion_time
        least_minutes = 2 + 2 * minutes + 2 * math.sqrt(minutes)
        self.maximum_allowed_time = self.maximum_allowed_time or math.ceil(least_minutes)
        if self.maximum_allowed_time < least_minutes:
            raise ValueError(f"maximum_allowed_time must be at least {math.ceil(least_minutes)} minutes")
        if self.maximum_allowed_time >= 24 * 60:
            raise ValueError("maximum_allowed_time must be under 24 hours")
        if len({each.code for each in self.completion_codes}) < len(self.completion_codes):
            raise ValueError("completion codes must differ")
        if self.filters and self.filter_set_id:
            raise ValueError("filters and filter_set_id cannot both be given")
        if not is_secure(self.external_study_url):
            raise ValueError("external_study_url must be an https address")
        return self


class Project(Body):
    title: str = Field(min_length=1)
    description: str = ""


class StudyTransition(Body):
    action: Literal["PUBLISH", "PAUSE", "START", "STOP"]


class SubmissionTransition(Body):
    action: Literal["APPROVE", "REJECT"]
    message: str = ""
    rejection_category: Literal[
        "TOO_QUICKLY", "TOO_SLOWLY", "FAILED_INSTRUCTIONS", "INCOMP_LONGITUDINAL", "FAILED_CHECK",
        "LOW_EFFORT", "MALINGERING", "NO_CODE", "BAD_CODE", "NO_DATA", "UNSUPP_DEVICE", "OTHER",
    ] | None = None  # fmt: skip

    @model_validator(mode="after")
    def _rejection_is_explained(self) -> Self:
        if self.action == "REJECT" and (len(self.message) < 100 or not self.rejection_category):
            raise ValueError("a rejection needs a category and a message of at least 100 characters")
        return self


class ReturnRequest(Body):
    request_return_reasons: list[str] = Field(min_length=1)


class BulkApproval(Body):
    submission_ids: list[str] = Field(min_length=1, max_length=1000)


class Bonuses(Body):
    study_id: str
    csv_bonuses: str


class Message(Body):
    recipient_id: str
    study_id: str
    body: str = Field(min_length=1)
