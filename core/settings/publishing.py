"""The table of study.toml that says whose the data is, and on what terms others may use it."""

from pydantic import Field, field_validator

from attention_mnist.core.settings.section import Section


class PublishingSettings(Section):
    """What exports say about the data. Anything left empty is shown as not stated."""

    authors: list[str] = Field(
        [], description='Who made the data set, in order, such as ["First Author", "Second Author"].'
    )
    licence: str = Field("", description='The licence of the responses, such as "CC-BY-4.0" or "CC0-1.0".')
    citation: str = Field(
        "", description="How to cite the data. Put BibTeX between ''' and ''', which keep its backslashes."
    )
    url: str = Field("", description='Where the data is published, such as "https://doi.org/...".')
    version: str = Field("", description='The version of the published data, such as "1.0.0".')
    stimulus_licences: dict[str, str] = Field(
        {},
        description='The licence of each of your own stimulus sets, such as {photos = "CC-BY-4.0"}. '
        "MNIST and EMNIST need no entry.",
    )
    stimulus_credits: dict[str, str] = Field(
        {}, description='Whom to credit for each, such as {photos = "Photographs by Mia Lund"}.'
    )

    @field_validator("authors", mode="before")
    @classmethod
    def _one_author_needs_no_list(cls, authors: object) -> object:
        return [authors] if isinstance(authors, str) else authors
