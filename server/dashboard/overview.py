"""The figures of the first page."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.counts import Counts
from attention_mnist.core.store.counts import STEPS, session_counts, usable_since
from attention_mnist.core.store.listings import SessionUnderWay, latest_steps
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

ACTIVE_WITHIN_S = 120
RATE_WINDOW_S = 1800
FEWEST_FOR_RATE = 5
LISTED = 8


@dataclass
class Step:
    name: str
    reached: int = 0
    here: int = 0
    unanswered: int = 0  # not known to be here, nor to have left
    left: Counter[str] = field(default_factory=Counter)  # by state or reason


class UnderWay(NamedTuple):
    sessions: int
    active: int
    latest: list[SessionUnderWay]


def funnel(study: Study, tx: Transaction, kind: str, counts: Counts, batches: list[Batch]) -> list[Step]:
    steps = [Step(name) for name in STEPS]
    steps[0].reached, steps[0].left = counts.arrivals, Counter(counts.no_session)
    steps[0].unanswered = steps[0].left.pop("unanswered", 0)
    for furthest, state, count, *_ in session_counts(tx, kind):
        for step in steps[1 : furthest + 1]:
            step.reached += count
        if state == "under_way":
            steps[furthest].here += count
        elif state != "finished":
            steps[furthest].left[state] += count
    whole = not all(batch.trials_only for batch in batches)
    in_use = {1: whole, 2: whole and study.settings.session.practice, 3: whole and study.settings.check}
    return [step for place, step in enumerate(steps) if in_use.get(place, True) or step.here or step.left]


def under_way(study: Study, tx: Transaction, kind: str) -> UnderWay:
    sessions = latest_steps(tx, kind, study.settings.session.idle_limit_s)
    since_s = study.clock() - ACTIVE_WITHIN_S
    latest = sorted(sessions, key=lambda each: -each.last_step_at_s)[:LISTED]
    return UnderWay(len(sessions), sum(each.last_step_at_s > since_s for each in sessions), sorted(latest))


def responses_per_hour(study: Study, tx: Transaction, kind: str) -> float | None:
    """Usable trials over the last half hour or, if work began within it, since then."""
    now_s = study.clock()
    count, first_s = usable_since(tx, kind, now_s - RATE_WINDOW_S)
    if count < FEWEST_FOR_RATE:
        return None
    return float(3600 * count / min(max(now_s - first_s, 1), RATE_WINDOW_S))
