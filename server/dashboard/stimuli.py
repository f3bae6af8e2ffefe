"""The stimuli that people keep getting wrong."""

from collections import defaultdict
from typing import Any

from attention_mnist.core.store.stimuli import StimulusCoverage

FEWEST_MISSES = 3
MISSED_SHARE = 0.4
_COUNTS = ("usable", "wrong", "running", "failed", "unverified")
_WORST_FIRST = ("retired", "capped", "open", "covered")


def pooled(stimuli: list[StimulusCoverage]) -> list[StimulusCoverage]:
    """Each stimulus once, with its conditions summed."""
    by_id = defaultdict(list)
    for each in stimuli:
        by_id[each.id].append(each)
    return [_summed(rows) if rows[1:] else rows[0] for rows in by_id.values()]


def _summed(rows: list[StimulusCoverage]) -> StimulusCoverage:
    worst = min(rows, key=lambda each: _WORST_FIRST.index(each.state))
    sums: dict[str, Any] = {name: sum(getattr(each, name) for each in rows) for name in _COUNTS}
    return worst._replace(**sums)


def is_often_missed(stimulus: StimulusCoverage) -> bool:
    return stimulus.state != "retired" and bool(
        stimulus.missed >= FEWEST_MISSES and _missed_share(stimulus) >= MISSED_SHARE
    )


def often_missed(stimuli: list[StimulusCoverage]) -> list[StimulusCoverage]:
    return sorted(filter(is_often_missed, pooled(stimuli)), key=_missed_share, reverse=True)


def _missed_share(stimulus: StimulusCoverage) -> float:
    return float(stimulus.missed / (stimulus.missed + stimulus.usable))
