"""Long runs of a researcher's own model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """How a model is taken through its trials."""

    limit: int | None = None  # only so many stimuli
    at_once: int = 1
    restart: bool = False  # drops what an earlier run saved
    controls: bool | None = None  # whether to play again with random and with people's glimpses
