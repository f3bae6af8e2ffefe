"""The first figures of a source. For a study of one's own, wrong answers count before they are left out."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.measures.sample import Resampled, tidy
from attention_mnist.analysis.measures.summary import EFFICIENCY
from attention_mnist.core.task import Rules

MEASURES = (
    "accuracy",
    "samples_to_recognise",
    "seconds_to_recognise",
    "clicks",
    "viewed_s",
    "area_seen",
    "confidence",
)
_SHOWN = ["trial", "participant", "stimulus", "status", "excluded_reason", "provisional", "correct"]
_SHOWN += MEASURES[1:]


def lacks_failures(data: Dataset) -> bool:
    """Whether it came in the authors' format, which holds usable trials only and no participants."""
    trials = data.trials
    looks_so = len(trials) > 0 and trials["participant"].isna().all() and trials["usable"].all()
    return data.kind == "published" or (data.kind != "model" and bool(looks_so))


def is_own(data: Dataset) -> bool:
    """Whether it is a study's own record of people, with their failures."""
    return data.kind != "model" and not lacks_failures(data)


def counts(table: pd.DataFrame) -> "pd.Series":
    """For each trial or session, whether its session is neither excluded nor provisional."""
    return table["excluded_reason"].isna() & ~table["provisional"]


def complete_trials(data: Dataset) -> pd.DataFrame:
    """Those of sessions that count, right or wrong, with a column for each measure."""
    trials = data.trials.assign(accuracy=data.trials["correct"])
    return trials[counts(trials) & (trials["status"] == "complete")]


def reasons_left_out(data: Dataset) -> str:
    return ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in data.not_usable().items())


def measures_under(rules: Rules) -> set[str]:
    """Those that mean something under these rules."""
    found = {"accuracy", *EFFICIENCY} if rules.has_right_answer else {"clicks", "viewed_s", "area_seen"}
    return found | {"confidence"} if rules.confidence_levels else found


def measures_of(data: Dataset) -> list[str]:
    each = [measures_under(data.numbered_rules[number]) for number in data.trials["protocol"].unique()]
    return [name for name in MEASURES if any(name in measures for measures in each)]


class Headline:
    """Of a Dataset that has one part."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.measures = measures_of(data)
        self.paper = paper.figures_for(data.set, data.rules)
        # Dropping a model's failures would only flatter it.
        self._is_counted = data.trials["usable"] | (data.kind == "model")

    # Neither of these is kept, since in a large study they are large.
    @property
    def counted(self) -> pd.DataFrame:
        return self.data.trials[_SHOWN][self._is_counted]

    @property
    def complete(self) -> pd.DataFrame:
        return complete_trials(replace(self.data, trials=self.data.trials[_SHOWN]))

    @cached_property
    def over_complete(self) -> pd.DataFrame:
        """Means by measure, over all complete trials."""
        return _means(self.complete, self.measures)

    @cached_property
    def over_counted(self) -> pd.DataFrame:
        """Means by measure, over the usable trials, or all of a model's."""
        return _means(self.counted, [name for name in self.measures if name != "accuracy"])


def _means(trials: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    sample = Resampled(trials.astype(dict.fromkeys(measures, float)))
    tables = [tidy(sample.mean(name), measure=name).assign(trials=trials[name].count()) for name in measures]
    return pd.concat(tables).set_index("measure")
