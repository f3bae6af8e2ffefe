"""The table of study.toml that says whose the data is, and on what terms others may use it."""

from pydantic import Field, field_validator

from attention_mnist.core.settings.section import Section


class PublishingSettings(Section):
    """What exports say about the data."""

    authors: list[str] = Field([], description='In order, such as ["First", "Second"].')
    licence: str = Field("", description='Of the responses, such as "CC-BY-4.0".')
    citation: str = Field(
        "", description="How to cite the data. Put BibTeX between ''' and ''', which keep its backslashes."
    )
    url: str = Field("", description="Where the data is published.")
    version: str = Field("", description='Of the data, such as "1.0.0".')
    stimulus_licences: dict[str, str] = Field(
        {},
        description='For your own sets, such as {photos = "CC-BY-4.0"}.',
    )
    stimulus_credits: dict[str, str] = Field({}, description="Whom to credit for each, in the same form.")

    @field_validator("authors", mode="before")
    @classmethod
    def _one_author_needs_no_list(cls, authors: object) -> object:
        return [authors] if isinstance(authors, str) else authors
