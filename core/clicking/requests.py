"""What the page sends with each step. `time_s` and `viewed_s` count from the trial's first paint."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from attention_mnist.core.sessions.requests import Amount, Count, StepRequest


class Click(StepRequest):
    episode: Count
    x_px: float
    y_px: float
    time_s: Amount | None = None
    duration_s: Amount | None = None
    time_to_click_s: Amount | None = None
    wait_s: Amount | None = None
    pointer: Literal["mouse", "touch", "pen", "keyboard"] | None = None
    pointer_moves: Count | None = None
    trusted: bool | None = None
    pixel_ratio: Amount | None = None
    shown_width_px: Amount | None = None


class StopViewing(StepRequest):
    viewed_s: Amount | None = None


class Choose(StopViewing):
    episode: Count
    classes: list[str] = Field(max_length=2000)
    sure: bool = False
    time_to_choose_s: Amount | None = None
    wait_s: Amount | None = None


class Describe(StopViewing):
    # PostgreSQL cannot store a NUL.
    description: Annotated[str, AfterValidator(lambda text: text.replace("\0", ""))]


class Rate(StepRequest):
    confidence: Count
