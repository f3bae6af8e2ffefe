"""The tables of study.toml that concern recruiting and pay."""

from pydantic import Field

from attention_mnist.core.settings.section import Section


class PaySettings(Section):
    """What participants earn, and the most that the study may spend."""

    currency: str = Field("USD", pattern="^[A-Z]{3}$", description="Three-letter currency code.")
    base_pay_cents: int = Field(300, ge=0, le=100_000, description="Paid for a finished session.")
    bonus_cents_per_point: float = Field(0.5, ge=0, le=1000, description="Paid on top for each point scored.")


class MturkSettings(Section):
    """Amazon Mechanical Turk."""


class ProlificSettings(Section):
    """Prolific."""


class LinkSettings(Section):
    """Plain links, SONA and CloudResearch Connect."""
