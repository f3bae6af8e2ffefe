"""The trials of one version of a design, and what they show."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.experiments.contrasts import contrasts, holm
from attention_mnist.analysis.experiments.losses import losses_by_condition, uneven_losses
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
}


class Experiment:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.factors = [
            each._replace(
                levels=tuple(level for level in each.levels if (data.trials[each.name] == level).any())
            )
            for each in data.factors
            if data.trials[each.name].notna().any()
        ]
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
        rules = [self.data.numbered_rules[number] for number in self.data.trials["protocol"].unique()]
        for name, consequence in _BUILT_IN.items():
            if len({_bearing(name, each) for each in rules} - {None}) > 1:
                yield f"The conditions differ in {name}: {consequence} can differ for that reason alone."
        for factor in self.factors:
            sets = self.data.trials.groupby(factor.name, observed=True)["set"].unique()
            if len({frozenset(each) for each in sets}) > 1:
                yield (
                    f"The levels of {factor.name} showed different sets, "
                    "so its contrasts also compare images."
                )


def _bearing(name: str, rules: Rules) -> object:
    """The part of a rule that bears on the measures, or None if it has none here."""
    if name == "response":
        return rules.has_right_answer
    if name == "confidence_levels":
        return rules.confidence_levels or None
    return getattr(rules, name) if rules.has_right_answer else None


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


def left_out_notes(data: Dataset, found: list[Experiment]) -> Iterator[str]:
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
