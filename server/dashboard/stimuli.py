"""The stimuli that people keep getting wrong."""

from attention_mnist.core.store.stimuli import StimulusCoverage

FEWEST_MISSES = 3
MISSED_SHARE = 0.4


def is_often_missed(stimulus: StimulusCoverage) -> bool:
    return stimulus.state != "retired" and bool(
        stimulus.failed >= FEWEST_MISSES and _missed_share(stimulus) >= MISSED_SHARE
    )


def often_missed(stimuli: list[StimulusCoverage]) -> list[StimulusCoverage]:
    return sorted(filter(is_often_missed, stimuli), key=_missed_share, reverse=True)


def _missed_share(stimulus: StimulusCoverage) -> float:
    return float(stimulus.failed / (stimulus.failed + stimulus.usable))
