"""How well each stimulus is covered, which one comes next, and how many more people the study needs.

Coverage belongs to a set of rules, and within a design to each condition.
"""

import math
from collections import Counter
from typing import NamedTuple

from attention_mnist.core.recruiting.batches import Batch, Terms, list_batches
from attention_mnist.core.recruiting.design import Condition
from attention_mnist.core.sessions.assignment import read_schedule
from attention_mnist.core.settings.model import CoverageSettings
from attention_mnist.core.store.assignments import group_sizes, promises
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.stimuli import (
    Scope,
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
    open_slots: int  # responses still wanted, if every trial under way turns out to count
    sessions_under_way: int
    sessions_needed: int  # beyond those under way
    promised_trials: int  # that those under way have yet to start


class Totals(NamedTuple):
    """Of the stimuli that are not retired."""

    stimuli: int
    covered: int  # in every condition
    given_up: list[StimulusCoverage]  # in any
    wanted: int  # responses
    collected: int  # up to each target
    beyond_target: int
    to_come: int  # for the stimuli that are still open
    usable: int


def attempt_cap(settings: CoverageSettings) -> int:
    return math.ceil(round(settings.target * settings.max_attempts_factor, 6))


def _limits(study: Study) -> dict[str, int]:
    return {"target": study.settings.coverage.target, "cap": attempt_cap(study.settings.coverage)}


def _scope(kind: Kind, terms: Terms, condition: Condition) -> Scope:
    return Scope(kind, terms.rules_key, condition.name, condition.sets)


def scope_of(batch: Batch) -> Scope:
    """Of a trial, given the batch under its condition."""
    return _scope(batch.kind, batch.terms, batch.condition or batch.terms.conditions[0])


def followed_terms(study: Study, tx: Transaction, kind: Kind) -> Terms:
    """Those of the newest open batch, which is what people are collecting for, or else study.toml's."""
    present, offered = (
        study.terms,
        [batch.terms for batch in list_batches(tx, kind) if batch.status == "open"],
    )
    return offered[-1] if offered and offered[-1].rules_key != present.rules_key else present


def stimulus_coverage(
    study: Study, tx: Transaction, kind: Kind, terms: Terms | None = None
) -> list[StimulusCoverage]:
    """Each stimulus of the present sets in each condition, with its counts and its state."""
    terms = terms or followed_terms(study, tx, kind)
    scopes = (_scope(kind, terms, each) for each in terms.conditions)
    return [row for scope in scopes for row in coverage_rows(tx, scope, **_limits(study))]


def coverage_of(study: Study, tx: Transaction, kind: Kind, stimulus_id: int) -> list[StimulusCoverage]:
    """The same for one stimulus, which may since have been taken out of its set."""
    terms = followed_terms(study, tx, kind)
    scopes = [_scope(kind, terms, each) for each in terms.conditions]
    rows = [row for scope in scopes if (row := coverage_row(tx, scope, stimulus_id, **_limits(study)))]
    if rows:
        return rows
    in_no_condition = coverage_row(tx, Scope(kind, terms.rules_key, ""), stimulus_id, **_limits(study))
    return [in_no_condition] if in_no_condition else []


def totals(stimuli: list[StimulusCoverage], target: int) -> Totals:
    in_use = [each for each in stimuli if each.state != "retired"]
    count = len({each.id for each in in_use})
    return Totals(
        stimuli=count,
        covered=count - len({each.id for each in in_use if each.state != "covered"}),
        given_up=list({each.id: each for each in in_use if each.state == "capped"}.values()),
        wanted=len(in_use) * target,
        collected=sum(min(each.responses, target) for each in in_use),
        beyond_target=sum(max(each.responses - target, 0) for each in in_use),
        to_come=sum(target - each.responses for each in in_use if each.state == "open"),
        usable=sum(each.usable for each in in_use),
    )


def need(study: Study, tx: Transaction, kind: Kind, terms: Terms | None = None) -> Need:
    terms = terms or followed_terms(study, tx, kind)
    under_way, promised = _promised(tx, kind, terms)
    in_all, lacking = 0, dict.fromkeys(terms.groups, 0)
    for group, conditions in terms.groups.items():
        for each in conditions:
            slots, most_for_one = open_slots(tx, _scope(kind, terms, each), **_limits(study))
            by_volume = math.ceil((slots - promised[each.name]) * len(conditions) / terms.trials_per_session)
            # Nobody sees an image twice, so one stimulus that lacks five responses takes five people.
            lacking[group] = max(lacking[group], by_volume, most_for_one - under_way[group])
            in_all += slots
    return Need(in_all, under_way.total(), _to_fill_evenly(tx, kind, terms, lacking), promised.total())


def _promised(tx: Transaction, kind: Kind, terms: Terms) -> tuple[Counter[str], Counter[str]]:
    """Sessions under way by group, and the trials that they have yet to start by condition."""
    under_way, promised = Counter[str](), Counter[str]()
    for group, schedule, planned, begun, sessions in promises(tx, kind, terms.rules_key):
        under_way[group] += sessions
        if schedule:
            promised.update(read_schedule(schedule)[begun:] * sessions)
        else:
            promised[""] += (planned - begun) * sessions
    return under_way, promised


def _to_fill_evenly(tx: Transaction, kind: Kind, terms: Terms, lacking: dict[str, int]) -> int:
    """Groups stay of one size, so all grow until the one that lacks most has enough."""
    if len(lacking) == 1 or not any(lacking.values()):
        return sum(lacking.values())
    sizes = Counter[str]()
    for group, _, sessions in group_sizes(tx, kind, terms.rules_key):
        sizes[group] += sessions
    final = max(sizes[group] + more for group, more in lacking.items() if more)
    return sum(max(final - sizes[group], 0) for group in lacking)


def sessions_needed(study: Study, tx: Transaction, kind: Kind, terms: Terms | None = None) -> int:
    return need(study, tx, kind, terms).sessions_needed


def next_stimulus(
    study: Study, tx: Transaction, kind: Kind, participant_id: int, scope: Scope | None = None
) -> StimulusRow | None:
    """By default, in the first condition of study.toml."""
    scope = scope or _scope(kind, terms := study.terms, terms.conditions[0])
    return least_covered(tx, scope, participant_id, cap=attempt_cap(study.settings.coverage))


def standing_of(
    status: str, *, right_at_end: bool, provisional: bool, excluded: bool, wrong_counts: bool = False
) -> Standing:
    """In an experiment `wrong_counts`: replacing wrong answers would hide what a condition does."""
    if _STANDINGS.get(status) == "void":  # whoever's it was
        return "void"
    reason = exclusion(status, right_at_end=right_at_end, provisional=provisional, excluded=excluded)
    if wrong_counts and reason == "wrong_last_choice":
        return "wrong"
    return _STANDINGS.get(reason, "failed")
