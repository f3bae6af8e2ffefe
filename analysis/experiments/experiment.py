"""The trials of one version of a design, and what they show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.experiments.contrasts import contrasts, holm
from attention_mnist.analysis.experiments.losses import losses_by_condition, uneven_losses
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.headline import complete_trials, lacks_failures, measures_of
from attention_mnist.analysis.wording import TITLES
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted

# Rules that move a measure by themselves, whatever people do.
_BUILT_IN = {
    "episodes": "an image that is never recognised counts as all its episodes, so samples, seconds and area",
    "ending": "a wrong answer that ends a trial saves time and clicks, so seconds and area",
    "response": "area stops at recognition only where classes are chosen, so area",
    "confidence_levels": "ratings are on different scales, so confidence",
    "the glimpse's size or shape": "a larger glimpse shows more with each click, so area",
    "how long people may look": "that bounds what they do, so clicks, seconds and area",
}
_GIVING_UP = (
    "A wrong final answer counts as all its episodes, but only as the seconds and area that it took. "
    "So a condition in which people give up early can look quick: read seconds and area beside accuracy."
)


class Experiment:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.factors = [_as_run(each, data) for each in data.factors if data.trials[each.name].notna().any()]
        self.trials = with_distinct_stimuli(complete_trials(data))
        self.measures = [name for name in measures_of(data) if self.trials[name].notna().any()]

    @property
    def contrasts(self) -> pd.DataFrame:
        return self._tables[0]

    @property
    def interactions(self) -> pd.DataFrame:
        return self._tables[1]

    @property
    def comparisons(self) -> int:
        """How many p-values there are."""
        return sum(int(table["p"].count()) for table in self._tables)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """What became of each condition's participants and trials, and its plain means."""
        names = self.trials["condition"].astype(object)
        means = self.trials[self.measures].astype(float).groupby(names).mean()
        return losses_by_condition(self.data, self.factors).join(means, on="condition")

    @cached_property
    def notes(self) -> list[str]:
        alone = [
            f"Only one level of {each.name} has trials, so it has no contrast."
            for each in self.factors
            if len(each.levels) == 1
        ]
        if self.trials.empty:
            alone.append("No session that counts has a complete trial yet.")
        losses = uneven_losses(self.data, self.factors)
        return [*alone, *losses, *self._confounds(), *self._cautions()]

    @cached_property
    def _all_tables(self) -> list[pd.DataFrame]:
        return [contrasts(self.trials, self.factors, self.measures, two_way=each) for each in (False, True)]

    @cached_property
    def _tables(self) -> list[pd.DataFrame]:
        tables = [table[table["trials"] > 0].reset_index(drop=True) for table in self._all_tables]
        adjusted = np.split(holm(np.concatenate([table["p"] for table in tables])), [len(tables[0])])
        return [table.assign(p_holm=p) for table, p in zip(tables, adjusted, strict=True)]

    def _cautions(self) -> Iterator[str]:
        """Each one once, after the measures that it is about."""
        about: dict[str, set[str]] = {}
        for measure, caution in pd.concat(
            table[["measure", "caution"]] for table in self._all_tables
        ).to_numpy():
            for sentence in caution.splitlines():
                about.setdefault(sentence, set()).add(measure)
        for sentence, measures in about.items():
            titles = ", ".join(TITLES[name] for name in self.measures if name in measures)
            yield sentence if len(measures) == len(self.measures) else f"{titles}: {sentence}"

    def _confounds(self) -> Iterator[str]:
        played = self.data.trials.groupby(["protocol", "set"], observed=True).size().index
        bearings = [
            _bearings(self.data.numbered_rules[number], self.data.sets[name].is_picture)
            for number, name in played
        ]
        values = {name: {each[name] for each in bearings} - {None} for name in _BUILT_IN}
        for name, consequence in _BUILT_IN.items():
            if len(values[name]) > 1:
                yield f"The conditions differ in {name}: {consequence} can differ for that reason alone."
        if values["ending"] == {"when_sure"} and (self.trials["sure"] & ~self.trials["accuracy"]).any():
            yield _GIVING_UP
        for factor in self.factors:
            sets = self.data.trials.groupby(factor.name, observed=True)["set"].unique()
            if len({frozenset(each) for each in sets}) > 1:
                yield (
                    f"The levels of {factor.name} showed different sets, "
                    "so its contrasts also compare images."
                )


def _as_run(factor: Factor, data: Dataset) -> Factor:
    """In one version of the design, which may have had fewer levels, or given each person all of them."""
    seen = data.trials.groupby("session")[factor.name].nunique()
    return factor._replace(
        levels=tuple(level for level in factor.levels if (data.trials[factor.name] == level).any()),
        vary="within" if (seen > 1).any() else factor.vary,
    )


def _bearings(rules: Rules, is_picture: bool) -> dict[str, object]:
    """What each key of _BUILT_IN comes to under these rules, or None if it has no bearing here."""
    has_answer, is_timed = rules.has_right_answer, rules.limit == "time"
    return {
        "episodes": rules.episodes if has_answer else None,
        "ending": rules.ending if has_answer else None,
        "response": has_answer,
        "confidence_levels": rules.confidence_levels or None,
        "the glimpse's size or shape": (rules.aperture, rules.radius_px if is_picture else rules.patch_cells),
        "how long people may look": None
        if has_answer
        else (rules.limit, rules.viewing_s if is_timed else rules.episodes, rules.ending),
    }


def experiments_in(data: Dataset) -> list[Experiment]:
    """One for each version of the design, starting with the one that has most complete trials."""
    if not data.factors or lacks_failures(data):
        return []
    version = data.trials["design"].fillna(0).where(data.trials["condition"].notna())
    found = []
    for number in (numbers := version.dropna().unique()):
        part = data.select((version == number).fillna(False))
        batches = part.sessions.loc[part.sessions["session"].isin(part.trials["session"]), "batch"]
        sessions = part.sessions[part.sessions["batch"].isin(batches)]
        name = data.name + f", design {number}" * (len(numbers) > 1)
        found.append(Experiment(replace(part, name=name, sessions=sessions)))
    return sorted(found, key=lambda each: -len(each.trials))


def left_out_notes(data: Dataset, found: Sequence[Experiment]) -> Iterator[str]:
    if data.factors and lacks_failures(data):
        yield f"{data.name}: Usable trials alone would bias contrasts. Analyse the study or a CSV export."
    if len(found) > 1:
        yield (
            f"{data.name}: The design or the rules changed between batches, so each of the {len(found)} "
            "versions has its own contrasts."
        )
    if found and (plain := int(data.trials["condition"].isna().sum())):
        yield f"{data.name}: Contrasts leave out {counted(plain, 'trial')} from batches without factors."


def with_distinct_stimuli(trials: pd.DataFrame) -> pd.DataFrame:
    """Two sets may each have an image of one name."""
    return trials.assign(stimulus=trials.groupby(["set", "stimulus"], observed=True).ngroup())
