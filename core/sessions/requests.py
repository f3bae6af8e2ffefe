"""What a participant's browser may send."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from attention_mnist.core.settings.questions import MAX_TEXT_CHARS

Count = Annotated[int, Field(ge=0, le=1_000_000_000)]
Amount = Annotated[float, Field(ge=0, le=1e9)]
# PostgreSQL cannot store a NUL, so it is refused in what identifies and dropped from what is typed.
Word = Annotated[str, Field(max_length=4000, pattern=r"^[^\x00]*$")]
Prose = Annotated[str, Field(max_length=MAX_TEXT_CHARS), AfterValidator(lambda text: text.replace("\0", ""))]


class Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Arrive(Request):
    link: Word
    query: dict[Word, Word] = Field(default={}, max_length=50)


class Consent(Arrive):
    visit: str = Field(pattern=r"^[A-Za-z0-9_-]{22,64}$")
    version: Word | None = None
    adult: bool = False
    webdriver: bool = False


class Advance(Request):
    stage: Literal["instructions", "rest", "debrief"]
    trials_done: Count
    check_attempts: Count | None = None


class StepRequest(Request):
    """A task adds the fields of its own steps."""

    trial: Count


class Pick(Request):
    question: str
    option: str


class CheckAnswers(Request):
    attempt: Annotated[Count, Field(ge=1)]
    answers: list[Count | Pick] = Field(max_length=20)


class QuestionnaireAnswers(Request):
    answers: dict[Word, Prose | int | float | None] = Field(default={}, max_length=100)
    feedback: Prose | None = None


class Event(Request):
    nonce: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    name: Literal["reload", "offline", "hidden"]
    trial: Count | None = None
    duration_s: Amount | None = None


class Events(Request):
    events: list[Event] = Field(max_length=50)
