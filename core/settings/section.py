"""The base of every table in study.toml."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Give each field a default and a description: study.toml and its docs are written from them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
