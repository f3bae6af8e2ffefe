"""How well each stimulus is covered, which one comes next, and how many more people the study needs."""

import math
from typing import NamedTuple

from attention_mnist.core.settings.model import CoverageSettings
from attention_mnist.core.store.sessions import promises
from attention_mnist.core.store.stimuli import (
    StimulusCoverage,
    StimulusRow,
    coverage_row,
    coverage_rows,
    least_covered,
    open_slots,
)
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import Standing
from attention_mnist.core.study import Study
from attention_mnist.core.task import exclusion

# What a trial takes up, by why it is not usable. Any other reason is a failed attempt.
# What is void takes no slot and uses no attempt: it says nothing about the image.
# Nor does what is unverified, since anyone can make up an arrival. It only spreads the images evenly.
_STANDINGS: dict[str | None, Standing] = {
    None: "usable",
    "running": "running",
    "session_provisional": "unverified",
    "session_excluded": "void",
    "abandoned": "void",
    "interrupted": "void",
}


class Need(NamedTuple):
    open_slots: int  # responses still wanted, if every trial under way turns out usable
    sessions_under_way: int
    sessions_needed: int  # beyond those under way


class Totals(NamedTuple):
    """Of the stimuli that are not retired."""

    stimuli: int
    covered: int
    given_up: list[StimulusCoverage]
    wanted: int  # responses
    collected: int  # usable ones, up to each target
    beyond_target: int
    to_come: int  # for the stimuli that are still open


def attempt_cap(settings: CoverageSettings) -> int:
    return math.ceil(round(settings.target * settings.max_attempts_factor, 6))


def _limits(study: Study) -> dict[str, int]:
    return {"target": study.settings.coverage.target, "cap": attempt_cap(study.settings.coverage)}


def stimulus_coverage(study: Study, tx: Transaction, kind: str) -> list[StimulusCoverage]:
    """Each stimulus of the present sets with its counts, and its state: open, covered, capped or retired."""
    return coverage_rows(tx, kind, **_limits(study))


def coverage_of(study: Study, tx: Transaction, kind: str, stimulus_id: int) -> StimulusCoverage | None:
    """The same for one stimulus, which may since have been taken out of its set."""
    return coverage_row(tx, kind, stimulus_id, **_limits(study))


def totals(stimuli: list[StimulusCoverage], target: int) -> Totals:
    in_use = [each for each in stimuli if each.state != "retired"]
    return Totals(
        stimuli=len(in_use),
        covered=sum(each.state == "covered" for each in in_use),
        given_up=[each for each in in_use if each.state == "capped"],
        wanted=len(in_use) * target,
        collected=sum(min(each.usable, target) for each in in_use),
        beyond_target=sum(max(each.usable - target, 0) for each in in_use),
        to_come=sum(target - each.usable for each in in_use if each.state == "open"),
    )


def need(study: Study, tx: Transaction, kind: str) -> Need:
    slots, most_for_one = open_slots(tx, kind, **_limits(study))
    under_way, promised = promises(tx, kind)
    by_volume = math.ceil((slots - promised) / study.terms.trials_per_session)
    # Nobody sees an image twice, so one stimulus that lacks five responses takes five people.
    return Need(slots, under_way, max(by_volume, most_for_one - under_way, 0))


def sessions_needed(study: Study, tx: Transaction, kind: str) -> int:
    return need(study, tx, kind).sessions_needed


def next_stimulus(study: Study, tx: Transaction, kind: str, participant_id: int) -> StimulusRow | None:
    return least_covered(tx, kind, participant_id, cap=attempt_cap(study.settings.coverage))


def standing_of(status: str, *, right_at_end: bool, provisional: bool, excluded: bool) -> Standing:
    if _STANDINGS.get(status) == "void":  # whoever's it was
        return "void"
    reason = exclusion(status, right_at_end=right_at_end, provisional=provisional, excluded=excluded)
    return _STANDINGS.get(reason, "failed")
