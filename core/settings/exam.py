"""The table of study.toml that makes a study's task the taking of an exam."""

from pydantic import Field

from attention_mnist.core.settings.section import Section


class ExamSettings(Section):
    """The visual Turing test, in place of the click task. One scene is one trial."""

    file: str = Field(
        "",
        description="The original exam, relative to the study; only used to find other takers.",
    )
    time_limit_s: float = Field(600, ge=1, le=604_800, description="Seconds allowed for one scene.")
    most_points: int = Field(40, ge=0, le=200, description="The most that one scene can score.")

    def rules_json(self) -> str:
        """What a batch and its trials keep."""
        return self.model_dump_json(exclude={"file"})
