"""Drop-outs and time-outs by condition. Contrasts cannot see what these hide."""

from collections.abc import Iterator, Sequence

import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.factors import Factor, conditions_of
from attention_mnist.analysis.headline import counts

DROPPED_OUT = ("stopped_early", "failed_check", "vanished")
UNEVEN = 0.1  # a gap between two levels' shares of what was lost
_LEAST_LOST = 3  # so that one leaver in a small pilot raises no alarm
COLUMNS = ("participants", "dropped_out", "trials", "complete", "timed_out")


def losses_by_condition(data: Dataset, factors: Sequence[Factor]) -> pd.DataFrame:
    """Of the sessions that count. A drop-out counts in the condition of the person's last trial.

    Those who left before any trial count in their group, which has a row of its own if it is no condition.
    """
    trials, sessions = data.trials[counts(data.trials)], _sessions(data)
    leavers = sessions.loc[sessions["lost"], "session"]
    is_last = ~trials["session"].duplicated(keep="last")
    of_trials = (
        pd.DataFrame(
            {
                "participants": ~trials.duplicated(["participant", "condition"])
                & trials["participant"].notna(),
                "dropped_out": is_last & trials["session"].isin(leavers),
                "trials": True,
                "complete": trials["status"] == "complete",
                "timed_out": trials["status"] == "timed_out",
            }
        )
        .groupby(trials["condition"], observed=True)
        .sum()
    )
    early = sessions[sessions["lost"] & ~sessions["session"].isin(trials["session"])]
    between = [each for each in factors if each.vary == "between"]
    groups = conditions_of(early, between).astype(object).fillna("")
    if len(between) < len(factors):
        groups = groups.map(lambda name: f"{name} (before any trial)".lstrip())
    left = groups.value_counts().sort_index()
    both = pd.concat([of_trials.rename(index=str), pd.DataFrame({"participants": left, "dropped_out": left})])
    table = both.groupby(both.index.astype(object), sort=False).sum().astype(int)
    return table.rename_axis("condition").reset_index()


def uneven_losses(data: Dataset, factors: Sequence[Factor]) -> Iterator[str]:
    trials = data.trials[counts(data.trials) & (data.trials["status"] != "running")]
    trials = trials.assign(lost=trials["status"] != "complete")
    for factor in factors:
        tables = {"trials that were not completed": trials}
        if factor.vary == "between":
            tables["participants who dropped out"] = _sessions(data)
        for what, table in tables.items():
            lost = table.groupby(factor.name, observed=True)["lost"]
            if (shares := lost.mean()).max() - shares.min() >= UNEVEN and lost.sum().max() >= _LEAST_LOST:
                each = ", ".join(f"{share:.0%} in {level}" for level, share in shares.items())
                yield (
                    f"The levels of {factor.name} differ in {what}: {each}. "
                    "Contrasts rest on what remains, which may favour the level that lost more."
                )


def _sessions(data: Dataset) -> pd.DataFrame:
    sessions = data.sessions[counts(data.sessions)]
    return sessions.assign(lost=sessions["outcome"].isin(DROPPED_OUT))
