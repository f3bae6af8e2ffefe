"""The comprehension check and the questionnaire."""

from typing import Literal, Self

from pydantic import Field, model_validator

from attention_mnist.core.settings.section import Section
from attention_mnist.core.task import Rules

MAX_TEXT_CHARS = 4000


class CheckQuestion(Section):
    """A question of the comprehension check, asked after the practice image."""

    question: str = Field(min_length=1, description="The question.")
    options: list[str] = Field(min_length=2, max_length=12, description="The answers to pick from.")
    answer: str = Field(description="The right option, spelt as it is there.")

    @model_validator(mode="after")
    def _answer_is_an_option(self) -> Self:
        if self.answer not in self.options:
            raise ValueError(f"answer must be one of the options {self.options}")
        return self


class Question(Section):
    """A question of the closing questionnaire."""

    id: str = Field(pattern="^[a-z][a-z0-9_]{0,39}$", description="Its name in exports, in lower case.")
    question: str = Field(min_length=1, description="The question.")
    type: Literal["choice", "number", "text"] = Field(
        "choice", description='"choice", "number" or "text". Text is exported only on request.'
    )
    options: list[str] = Field([], max_length=300, description="For a choice, the answers to pick from.")
    required: bool = Field(False, description="Whether it must be answered.")

    @model_validator(mode="after")
    def _options_fit_the_type(self) -> Self:
        if (self.type == "choice") != bool(self.options):
            raise ValueError('a question has options if, and only if, its type is "choice"')
        return self


_ABOUT_POINTS = CheckQuestion(
    question="Which choice earns the most points?",
    options=["Every class at once", "Any class, picked quickly", "The right class and no other"],
    answer="The right class and no other",
)
DEFAULT_CHECK = [
    CheckQuestion(
        question="What happens when you click the image?",
        options=[
            "The whole character appears",
            "A small patch of the character appears",
            "A new character starts",
        ],
        answer="A small patch of the character appears",
    ),
    _ABOUT_POINTS,
]

DEFAULT_QUESTIONNAIRE = [
    Question(
        id="age_group",
        question="How old are you?",
        options=["18 to 29", "30 to 44", "45 to 59", "60 or older", "Prefer not to say"],
    ),
    Question(
        id="vision",
        question="Is your eyesight normal, with glasses or lenses if you use them?",
        options=["Yes", "No", "Prefer not to say"],
    ),
]


def fitting_check(check: list[CheckQuestion], rules: Rules) -> list[CheckQuestion]:
    """Without our question about points, where these rules give none."""
    return [each for each in check if rules.has_right_answer or each != _ABOUT_POINTS]
