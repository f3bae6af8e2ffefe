"""How each group and condition of an experiment stands. `status` and the dashboard show these numbers."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from attention_mnist.core.recruiting.batches import Terms
from attention_mnist.core.sessions.coverage import stimulus_coverage, totals
from attention_mnist.core.store.assignments import group_states
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.counts import coverage_counts, odd_trial_counts
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study


@dataclass(frozen=True)
class ConditionCounts:
    """Without excluded and withdrawn sessions. The first three count the sessions of its whole group."""

    condition: str
    finished: int
    under_way: int
    left_early: int
    complete_trials: int
    right_trials: int | None  # None where there is no right answer
    timed_out_trials: int
    stimuli: int
    covered: int
    collected: int  # responses, up to each target
    wanted: int

    @property
    def right_share(self) -> float | None:
        known = self.right_trials is not None and self.complete_trials
        return (self.right_trials or 0) / self.complete_trials if known else None


def count_conditions(study: Study, tx: Transaction, kind: Kind, terms: Terms) -> list[ConditionCounts]:
    """Empty for a study without factors."""
    if not (design := terms.design):
        return []
    coverage = defaultdict(list)
    for row in stimulus_coverage(study, tx, kind, terms):
        coverage[row.condition].append(row)
    sessions: dict[str, Counter[str | None]] = defaultdict(Counter)
    for group, outcome, count in group_states(tx, kind, design.rules_key):
        sessions[group][outcome] += count
    counted = {
        each.condition: each for each in coverage_counts(tx, kind) if each.rules_key == design.rules_key
    }
    timed_out = {
        each.condition: each.trials
        for each in odd_trial_counts(tx, kind)
        if (each.rules_key, each.status) == (design.rules_key, "timed_out")
        and not (each.excluded or each.provisional)
    }
    rows = []
    for condition in design.conditions:
        name, states = condition.name, sessions[design.group_of(condition)]
        trials, late = counted.get(name), timed_out.get(name, 0)
        summed = totals(coverage[name], study.settings.coverage.target)
        rows.append(
            ConditionCounts(
                condition=name,
                finished=states["finished"],
                under_way=states[None],
                left_early=states.total() - states["finished"] - states[None],
                complete_trials=trials.usable + trials.wrong + trials.failed - late if trials else 0,
                right_trials=(trials.usable if trials else 0) if condition.largest_score else None,
                timed_out_trials=late,
                stimuli=summed.stimuli,
                covered=summed.covered,
                collected=summed.collected,
                wanted=summed.wanted,
            )
        )
    return rows
