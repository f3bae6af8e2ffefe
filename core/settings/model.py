"""Every setting of a study."""

from typing import Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, field_validator, model_validator

from attention_mnist.core.settings.exam import ExamSettings
from attention_mnist.core.settings.factors import FactorSettings, crossings, require_equal_numbers
from attention_mnist.core.settings.publishing import PublishingSettings
from attention_mnist.core.settings.questions import (
    DEFAULT_CHECK,
    DEFAULT_QUESTIONNAIRE,
    CheckQuestion,
    Question,
)
from attention_mnist.core.settings.recruiting import (
    LinkSettings,
    MturkSettings,
    PaySettings,
    ProlificSettings,
)
from attention_mnist.core.settings.section import Section
from attention_mnist.core.settings.texts import DEFAULTS as DEFAULTS
from attention_mnist.core.settings.texts import OwnTexts
from attention_mnist.core.settings.texts import default_texts as default_texts
from attention_mnist.core.task import Rules


class SessionSettings(Section):
    """One participant's visit."""

    trials: int = Field(10, ge=1, le=1000, description="Images per session.")
    estimated_minutes: float = Field(18, gt=0, le=1440, description="The length that participants are told.")
    practice: bool = Field(True, description="A guided practice image comes first.")
    check_attempts: int = Field(3, ge=1, le=20, description="Tries allowed at the comprehension check.")
    idle_limit_s: float = Field(
        1800, ge=1, le=604_800, description="Seconds without a step after which a participant has vanished."
    )
    allow_repeats: bool = Field(False, description="A person may return, for new images.")
    least_window_width_px: int = Field(
        0, ge=0, le=4000, description="Nobody can consent in a narrower window."
    )
    least_window_height_px: int = Field(0, ge=0, le=4000, description="Nor in a lower one.")


class CoverageSettings(Section):
    """How much data each image needs."""

    target: int = Field(
        12,
        ge=1,
        le=1_000_000,
        description="Usable trials wanted per stimulus; in an experiment, complete ones per condition.",
    )
    max_attempts_factor: float = Field(
        2, ge=1, le=100, description="A stimulus is given up after this many times `target` attempts."
    )


class ServerSettings(Section):
    """Where the study is served and stored."""

    public_url: str = Field(
        "", description='The address that participants reach, such as "https://study.example.org".'
    )
    database: str = Field(
        "sqlite",
        description='"sqlite", or a URL such as "postgresql://lab@localhost/study". '
        "Once there is data, change it with `move-database`.",
    )
    arrivals_per_minute: int = Field(
        600,
        ge=1,
        description="From one address, which a classroom may share.",
    )

    @field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, url: str) -> str:
        parts = urlsplit(url := url.strip().rstrip("/"))
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or any(parts[2:])):
            raise ValueError('must be a scheme and host with no path, such as "https://study.example.org"')
        return url

    @field_validator("database")
    @classmethod
    def _is_a_database(cls, database: str) -> str:
        if database.lower() == "sqlite":
            return "sqlite"
        parts = urlsplit(database)
        if parts.scheme.partition("+")[0] not in ("postgresql", "postgres") or parts.port == 0:
            raise ValueError('must be "sqlite" or start with postgresql://')
        if parts.password or "password" in parse_qs(parts.query):
            raise ValueError("must not hold a password; put that in PGPASSWORD or ~/.pgpass")
        return database


class Settings(Section):
    title: str = Field("Recognising hidden characters", min_length=1, description="Shown to participants.")
    contact: str = Field(
        "[[your name and e-mail address]]",
        description="Shown in the consent text.",
    )
    ethics_reference: str = Field(
        "[[your ethics board and approval number]]", description="Shown in the consent text and in exports."
    )
    task: Rules = Rules()
    exam: ExamSettings | None = None
    session: SessionSettings = Field(default_factory=SessionSettings)
    coverage: CoverageSettings = Field(default_factory=CoverageSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    pay: PaySettings = Field(default_factory=PaySettings)
    prolific: ProlificSettings = Field(default_factory=ProlificSettings)
    mturk: MturkSettings = Field(default_factory=MturkSettings)
    links: LinkSettings = Field(default_factory=LinkSettings)
    publishing: PublishingSettings = Field(default_factory=PublishingSettings)
    text: OwnTexts = Field(
        {}, description="Your own wording for any text on the pages. `attention-mnist texts` lists the keys."
    )
    check: list[CheckQuestion] = Field(DEFAULT_CHECK, max_length=20)
    questionnaire: list[Question] = Field(DEFAULT_QUESTIONNAIRE, max_length=100)
    factor: list[FactorSettings] = Field([], max_length=6)

    @model_validator(mode="after")
    def _question_ids_differ(self) -> Self:
        ids = [question.id for question in self.questionnaire]
        for repeated in (name for name in ids if ids.count(name) > 1):
            raise ValueError(f"two questionnaire questions have the id {repeated!r}")
        return self

    @model_validator(mode="after")
    def _parameters_are_no_factors(self) -> Self:
        for name in (factor.name for factor in self.factor if factor.name in self.links.parameters):
            raise ValueError(
                f"{name!r} is both a factor and in links.parameters, and each needs a column. Rename one."
            )
        return self

    @model_validator(mode="after")
    def _design_is_possible(self) -> Self:
        if self.factor and self.exam:
            raise ValueError("an exam is the same for everyone, so it cannot have a [[factor]]. Delete it.")
        if self.factor:
            crossings(self.task, self.factor)
            require_equal_numbers(self.factor, self.session.trials)
        return self

    @property
    def texts(self) -> dict[str, str]:
        return default_texts() | self.text
