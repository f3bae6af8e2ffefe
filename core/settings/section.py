"""The base of every table in study.toml."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Give each field a description, and a default that never changes, since study.toml leaves it out."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
