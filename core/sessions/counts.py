"""How many arrived, took part and gave usable trials. `status` and the dashboard show these very numbers."""

from collections import Counter
from dataclasses import dataclass

from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.store.counts import (
    CoverageCount,
    arrival_counts,
    coverage_counts,
    odd_trial_counts,
    session_counts,
)
from attention_mnist.core.store.listings import GONE
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.task import exclusion
from attention_mnist.core.wording import largest_first


@dataclass(frozen=True)
class Counts:
    """Of one kind of session. As in an export, trials are without practice and without those who are gone."""

    arrivals: int  # openings of the consent page
    no_session: dict[str, int]  # the arrivals that began none: declined, turned_away or unanswered
    sessions: dict[str, int]  # by state
    provisional: int
    excluded: int
    trials: int
    usable_trials: int
    usable_on_retired: int  # part of usable_trials, but of no target
    not_usable: dict[str, int]  # by the reason that an export gives as `exclusion`

    @property
    def began(self) -> int:
        return sum(self.sessions.values())

    @property
    def gone(self) -> int:
        return sum(self.sessions.get(state, 0) for state in GONE)

    @property
    def left_early(self) -> int:
        return self.began - self.gone - self.sessions.get("finished", 0) - self.sessions.get("under_way", 0)


def count(tx: Transaction, kind: str) -> Counts:
    groups, states = session_counts(tx, kind), Counter[str]()
    for group in groups:
        states[group.state] += group.sessions
    sessions, no_session = largest_first(states), _no_session(tx, kind, states.total())
    covered = coverage_counts(tx, kind)
    usable, not_usable = sum(each.usable for each in covered), _not_usable(tx, kind, covered)
    return Counts(
        arrivals=sum(sessions.values()) + sum(no_session.values()),
        no_session=no_session,
        sessions=sessions,
        provisional=sum(group.provisional for group in groups),
        excluded=sum(group.excluded for group in groups),
        trials=usable + sum(not_usable.values()),
        usable_trials=usable,
        usable_on_retired=sum(each.usable_on_retired for each in covered),
        not_usable=not_usable,
    )


def _no_session(tx: Transaction, kind: str, began: int) -> dict[str, int]:
    """Nothing tells one visitor from another, so whoever reloaded, left or is still reading is unanswered."""
    visits, declined, turned_away = arrival_counts(tx, kind)
    unanswered = visits - began - declined - turned_away
    return largest_first({"declined": declined, "turned_away": turned_away, "unanswered": unanswered})


def _not_usable(tx: Transaction, kind: str, covered: list[CoverageCount]) -> dict[str, int]:
    """Complete trials are nearly all of a study, so they are taken from coverage's counts and never read."""
    reasons: Counter[str] = Counter()
    missed = Counter({(each.rules_key, each.condition): each.failed + each.wrong for each in covered})
    for rules_key, condition, status, excluded, provisional, trials in odd_trial_counts(tx, kind):
        reason = exclusion(status, right_at_end=False, provisional=provisional, excluded=excluded)
        reasons[str(reason)] += trials
        missed[rules_key, condition] -= trials * (reason == "timed_out")
    scored = {
        (batch.terms.rules_key, each.name)
        for batch in list_batches(tx)
        for each in batch.terms.conditions
        if each.largest_score
    }
    for key, trials in missed.items():
        reasons[str(exclusion("complete", right_at_end=False, has_right_answer=key in scored))] += trials
    return largest_first(reasons)
