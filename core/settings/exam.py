"""The table of study.toml that makes a study's task the taking of an exam."""

from pydantic import Field

from attention_mnist.core.settings.section import Section


class ExamSettings(Section):
    """The visual Turing test, in place of the click task. One scene is one trial."""

    file: str = Field(
        "",
        description="The exam that the study was made from, relative to the study. The study keeps its own "
        "copy of the scenes, and looks beside this file only for other takers to compare with.",
    )
    time_limit_s: float = Field(600, ge=1, le=604_800, description="Seconds allowed for one scene.")
    most_points: int = Field(
        40, ge=0, le=200, description="The most that one scene can score, at a point for each right answer."
    )

    def rules_json(self) -> str:
        """What a batch and its trials keep."""
        return self.model_dump_json(exclude={"file"})
