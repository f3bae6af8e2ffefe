"""How much of the coverage target some places can fill, since not every trial counts."""

import math
from dataclasses import dataclass

from attention_mnist.core.recruiting.batches import Terms
from attention_mnist.core.sessions.coverage import need
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.counts import coverage_counts
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

FEWEST_TRIALS = 30  # from which a study's own share is believed
# Guesses, and called so: the published data holds only its usable trials.
_ASSUMED_USABLE = 0.8
_ASSUMED_COMPLETE = 0.95  # where a wrong answer counts too, or there is none


@dataclass(frozen=True)
class Forecast:
    wanted_responses: int  # that the targets still lack
    expected_responses: int  # of those, from these places
    counted_share: float  # of trials
    basis: str  # of that share: live, pilot or assumed
    places_for_target: int


def forecast(study: Study, tx: Transaction, kind: Kind, terms: Terms, places: int) -> Forecast:
    """`places` are those that nobody has taken yet."""
    needed, (share, basis) = need(study, tx, kind, terms), _counted_share(tx, terms)
    wanted = max(needed.open_slots - needed.promised_trials, 0)
    # Beyond this many attempts, a stimulus is given up.
    attempts = min(1 / share if share else math.inf, study.settings.coverage.max_attempts_factor)
    trials = min(places * terms.trials_per_session, wanted * attempts)
    return Forecast(
        wanted_responses=wanted,
        expected_responses=round(trials * share),
        counted_share=share,
        basis=basis,
        places_for_target=math.ceil(round(needed.sessions_needed * attempts, 6)),
    )


def _counted_share(tx: Transaction, terms: Terms) -> tuple[float, str]:
    """Only people's trials under these very rules say anything about it."""
    for kind in ("live", "pilot"):
        counts = [each for each in coverage_counts(tx, kind) if each.rules_key == terms.rules_key]
        counted = sum(each.usable + each.wrong for each in counts)
        if (ended := counted + sum(each.failed for each in counts)) >= FEWEST_TRIALS:
            return counted / ended, kind
    must_be_right = terms.task == "clicks" and terms.largest_score and not terms.design
    return _ASSUMED_USABLE if must_be_right else _ASSUMED_COMPLETE, "assumed"
