"""The tables of study.toml that concern recruiting and pay."""

import math
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator

from attention_mnist.core.settings.addresses import is_secure
from attention_mnist.core.settings.section import Section
from attention_mnist.core.settings.taken_names import identifies, require_column_name

MAX_BUDGET_CENTS = 1_000_000_000


def _address(url: str) -> str:
    if (url := url.strip()) and not is_secure(url):
        raise ValueError("must start with https://, unless it is on this computer")
    return url


def _upper(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


Address = Annotated[str, AfterValidator(_address)]
Currency = Annotated[str, StringConstraints(pattern="^[A-Z]{3}$"), BeforeValidator(_upper)]
Country = Annotated[str, StringConstraints(pattern="^[A-Z]{2}$"), BeforeValidator(_upper)]

BONUS_PROMISE = "Good answers earn a bonus."
_DESCRIPTION = (
    "Uncover a hidden handwritten character one click at a time, and say what you think it is. "
    + BONUS_PROMISE
)


class PaySettings(Section):
    """What participants earn, and the budget."""

    currency: Currency = Field("USD", description="Three-letter currency code.")
    base_pay_cents: int = Field(300, ge=0, le=100_000, description="Paid for a finished session.")
    bonus_cents_per_point: float = Field(0.5, ge=0, le=1000, description="Paid on top for each point.")
    min_hourly_cents: int = Field(
        900, ge=0, description="A paid launch is refused if base pay falls below this."
    )
    budget_cents: int = Field(
        0,
        ge=0,
        le=MAX_BUDGET_CENTS,
        description="The most that the study may spend, with fees. 50000 is 500.00.",
    )
    reserve_percent: float = Field(
        10,
        ge=0,
        le=90,
        description="Kept from the budget for early leavers and compensation.",
    )
    rehearsal_budget_cents: int = Field(
        1_000_000, ge=0, le=MAX_BUDGET_CENTS, description="The pretend budget of rehearsals and sandboxes."
    )


def least_seconds(estimated_minutes: float) -> int:
    """The least time that Prolific lets a study of this length allow, which is fair on MTurk too."""
    minutes = math.ceil(estimated_minutes)
    return 60 * math.ceil(2 + 2 * minutes + 2 * math.sqrt(minutes))


class MarketplaceSettings(Section):
    description: str = Field(_DESCRIPTION, min_length=1, max_length=2000, description="Shown in the listing.")
    minutes_allowed: int = Field(90, ge=1, le=1440, description="After this, the place is given away.")
    endpoint: Address = Field("", description="Another address for the API; a local one is a stand-in.")
    site: Address = Field("", description="The workers' site that goes with `endpoint`.")

    @field_validator("site")
    @classmethod
    def _is_an_origin(cls, url: str) -> str:
        if any(urlsplit(url := url.rstrip("/"))[2:]):
            raise ValueError("must be a scheme and host with no path")
        return url

    def seconds_allowed(self, estimated_minutes: float) -> int:
        return max(60 * self.minutes_allowed, least_seconds(estimated_minutes))


class MturkSettings(MarketplaceSettings):
    """The listing on Amazon Mechanical Turk."""

    keywords: str = Field(
        "psychology, perception, game", max_length=1000, description="For workers' searches."
    )
    lifetime_hours: float = Field(72, ge=0.01, le=8760, description="How long a HIT stays on offer.")
    auto_approve_days: float = Field(
        7, ge=0, le=30, description="After this, MTurk approves whatever has not been reviewed."
    )
    countries: list[Country] = Field(
        ["US"], max_length=30, description="Where workers must live. Empty is anywhere."
    )
    min_approval_percent: int = Field(95, ge=0, le=100, description="Least share of past work approved.")
    min_approved_hits: int = Field(0, ge=0, description="Least number of past HITs approved.")
    exclude_qualifications: list[Annotated[str, StringConstraints(pattern="^[A-Z0-9]{1,64}$")]] = Field(
        [],
        max_length=6,
        description="Ids of qualifications whose holders are kept out.",
    )


class ProlificSettings(MarketplaceSettings):
    """The listing on Prolific."""

    workspace: str = Field("", description="Title or id of the workspace that pays.")
    project: str = Field(
        "attention-mnist", min_length=1, description="Its project, which is made if missing."
    )
    devices: list[Literal["desktop", "tablet", "mobile"]] = Field(
        ["desktop", "tablet", "mobile"], description="Devices that the listing names."
    )
    labels: list[str] = Field(
        [],
        max_length=5,
        description='Prolific\'s labels for the kind of study, such as ["decision_making_task"].',
    )
    filters: dict[str, list[str] | dict[Literal["lower", "upper"], int | str]] = Field(
        {},
        description="Who may take part, by Prolific's filter ids: "
        '{age = {lower = 18, upper = 60}, current-country-of-residence = ["0", "1"]}.',
    )


class LinkSettings(Section):
    """Plain links, SONA and CloudResearch Connect."""

    parameters: list[str] = Field(
        [],
        max_length=20,
        description='Link parameters to keep as columns: ["group"] keeps ?group=a.',
    )
    sona_credit_url: Address = Field("", description="SONA's client-side completion URL, pasted whole.")
    connect_return_url: Address = Field("", description="Connect's redirect URL for people who finish.")
    connect_completion_code: str = Field(
        "", max_length=100, description="The Connect project's completion code, which finishers are shown."
    )
    connect_partial_url: Address = Field(
        "",
        description="Connect's partial-payment redirect, for people who stop. Never its attention-check one.",
    )
    connect_partial_cents: int | None = Field(
        None, ge=0, le=100_000, description="What Connect itself pays through that redirect. 50 is 0.50."
    )
    connect_fee_percent: float = Field(
        40, ge=0, le=100, description="Connect's fee: 25 for academic accounts, and 40 for others."
    )

    @field_validator("parameters")
    @classmethod
    def _can_be_columns(cls, names: list[str]) -> list[str]:
        for name in names:
            if identifies(name):
                raise ValueError(
                    f"{name!r} says who a person is, which must stay out of the data. Delete it."
                )
            require_column_name(name, "parameter")
        return list(dict.fromkeys(names))

    @field_validator("sona_credit_url")
    @classmethod
    def _grants_credit(cls, url: str) -> str:
        parts = urlsplit(url)
        complete = {"experiment_id", "credit_token"} <= parse_qs(parts.query).keys()
        if url and not (complete and parts.path.endswith(".aspx")):
            raise ValueError(
                "must be the client-side URL: ...webstudy_credit.aspx?experiment_id=...&credit_token=..."
            )
        return url
