"""The one data model: every source becomes a Dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from attention_mnist.analysis.checks import check_levels, check_tables, rule_of
from attention_mnist.analysis.columns import (
    CLASS_SEPARATOR,
    EPISODES,
    TRIALS,
    Asked,
    conform,
)
from attention_mnist.analysis.derived import derive, is_retired, with_sizes
from attention_mnist.analysis.exams.columns import TASK_TABLES
from attention_mnist.analysis.factors import Factor, session_columns, with_factors
from attention_mnist.analysis.publication import Publication
from attention_mnist.analysis.scanpaths import scanpaths_of
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.task import Cell, Progress, Rules
from attention_mnist.core.wording import largest_first

KIND_NOTES = {
    "pilot": "Pilot data: try-outs by the researchers, not recruited participants.",
    "simulated": "Simulated data: made by a program, not by people.",
    "rehearsal": "Rehearsal data: from a stand-in or sandbox marketplace, not from paid participants.",
    "model": "Model data: trials played by a model, not by people.",
}
SHORT_TRIALS_NOTE = (
    "Some complete trials have fewer episodes than their rules allow. In scores and in curves by episode, "
    "the remaining episodes count as the last answer. Clicks and times are only those that were made."
)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Trials of one kind from one source. `analysis.columns` describes the tables."""

    name: str
    kind: str
    trials: pd.DataFrame  # sorted by trial
    episodes: pd.DataFrame  # sorted by trial, then episode
    sessions: pd.DataFrame
    sets: Mapping[str, SetInfo]
    numbered_rules: Mapping[int, Rules]  # by the number in the column `protocol`
    notes: tuple[str, ...] = ()  # what a reader of any figure from this source must know
    credits: tuple[str, ...] = ()
    questions: tuple[Asked, ...] = ()
    factors: tuple[Factor, ...] = ()  # of all the batches; a trial has no level of one that its batch lacked
    task_tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # another task's, such as `answers`
    parameters: Mapping[str, str] = field(default_factory=dict)  # of links, by their column in `sessions`
    publication: Publication = field(default_factory=Publication)

    @classmethod
    def build(
        cls,
        name: str,
        kind: str,
        *,
        trials: pd.DataFrame | None = None,
        episodes: pd.DataFrame | None = None,
        sets: Mapping[str, SetInfo],
        numbered_rules: Mapping[int, Rules],
        sessions: pd.DataFrame | None = None,
        notes: Sequence[str] = (),
        credits: Sequence[str] = (),
        questions: Sequence[Asked] = (),
        factors: Sequence[Factor] = (),
        task_tables: Mapping[str, pd.DataFrame] | None = None,
        parameters: Mapping[str, str] | None = None,
        publication: Publication | None = None,
    ) -> "Dataset":
        """See `with_trials`. Without trials and episodes, it is only there for that to fill."""
        sessions = pd.DataFrame() if sessions is None else sorted_by(sessions, "session")
        sessions = conform(sessions, session_columns(list(sessions.columns), factors, parameters or {}))
        notes = [KIND_NOTES[kind], *notes] if kind in KIND_NOTES else notes
        empty = cls(
            name,
            kind,
            pd.DataFrame(),
            pd.DataFrame(),
            sessions,
            sets,
            numbered_rules,
            tuple(dict.fromkeys(notes)),
            tuple(dict.fromkeys(credits)),
            tuple(questions),
            tuple(factors),
            {key: conform(table, TASK_TABLES[key]) for key, table in (task_tables or {}).items()},
            parameters or {},
            (publication or Publication()).covering(sets),
        )
        return empty if trials is None or episodes is None else empty.with_trials(trials, episodes)

    def with_trials(self, trials: pd.DataFrame, episodes: pd.DataFrame, *, timed: bool = False) -> "Dataset":
        """Checks the recorded columns, among them one for each factor, and works out the derived ones.

        `timed` says that the source has durations, even if these episodes have none.
        """
        sets, numbered_rules, factors = self.sets, self.numbered_rules, self.factors
        check_levels(self.name, trials, factors)
        trials = conform(sorted_by(trials, "trial").assign(kind=self.kind), with_factors(TRIALS, factors))
        trials = with_sizes(trials, sets)
        recorded = [column for column in EPISODES if column.role != "derived"]
        episodes = conform(sorted_by(episodes, "trial", "episode"), recorded)
        check_tables(self.name, trials, episodes, sets, numbered_rules)
        timed = timed or bool(episodes["duration_s"].notna().any())
        trials, episodes = derive(trials, episodes, sets, numbered_rules, factors, timed=timed)
        short = trials["episodes_done"] < rule_of(trials, numbered_rules, "largest_score")
        notes = [SHORT_TRIALS_NOTE] if (short & (trials["status"] == "complete")).any() else []
        return replace(
            self,
            trials=conform(trials, with_factors(TRIALS, factors)),
            episodes=conform(episodes, with_factors(EPISODES, factors)),
            notes=tuple(dict.fromkeys([*self.notes, *notes])),
        )

    def select(self, keep: ArrayLike) -> "Dataset":
        """The trials for which `keep` is true, such as `data.trials.label == "7"`, with their episodes."""
        mask = np.asarray(keep, dtype=np.bool_)
        if mask.all():
            return self
        trials = self.trials[mask].reset_index(drop=True)
        episodes = self.episodes[mask[self.trial_positions()]].reset_index(drop=True)
        session = self.sessions["session"]
        emptied = session.isin(self.trials["session"]) & ~session.isin(trials["session"])
        return replace(self, trials=trials, episodes=episodes, sessions=self.sessions[~emptied])

    def usable(self) -> "Dataset":
        return self.select(self.trials["usable"])

    def parts(self) -> list["Dataset"]:
        """One Dataset for each stimulus set, condition and version of the rules: what measures describe."""
        sets, conditions = self.trials["set"].cat, self.trials["condition"].cat
        codes = np.column_stack([sets.codes, conditions.codes, self.trials["protocol"]])
        distinct = sorted(pd.DataFrame(codes).drop_duplicates().to_numpy().tolist())
        keys = [(sets.categories[s], [*conditions.categories, ""][c], number) for s, c, number in distinct]
        return [
            replace(
                self.select((codes == row).all(axis=1)),
                name=self._part_name(name, condition, number, keys),
                sets={name: self.sets[name]},
                numbered_rules={number: self.numbered_rules[number]},
            )
            for row, (name, condition, number) in zip(distinct, keys, strict=True)
        ]

    def only(self, set_name: str) -> "Dataset":
        """The trials of one stimulus set."""
        if set_name not in self.sets:
            raise UserError(f"{self.name} has no set {set_name!r}. {suggestion(set_name, self.sets)}")
        return replace(self.select(self.trials["set"] == set_name), sets={set_name: self.sets[set_name]})

    @property
    def set(self) -> SetInfo:
        """The stimulus set of a Dataset that has just one."""
        found: SetInfo = self._single(self.sets, "set")
        return found

    @property
    def rules(self) -> Rules:
        """The rules of a Dataset that has just one version of them."""
        found: Rules = self._single(self.numbered_rules, "protocol")
        return found

    @property
    def has_cell_measures(self) -> bool:
        """Whether `measure` applies to a Dataset that has one part: classes were chosen, on a grid."""
        return self.rules.has_right_answer and not self.set.is_picture

    @property
    def has_picture_maps(self) -> bool:
        """Whether any part lacks those measures, and has a map for each image instead."""
        pictures = [name for name, info in self.sets.items() if info.is_picture]
        return bool(self.trials["set"].isin(pictures).any() or self.trials["correct"].hasnans)

    @property
    def condition(self) -> str:
        """The condition of a Dataset that has just one part. Empty without factors."""
        return "".join(self.trials["condition"].dropna().iloc[:1])

    @property
    def levels(self) -> dict[str, str]:
        """That condition's, by factor."""
        found = self.trials[[each.name for each in self.factors]].iloc[0].dropna()
        return {str(name): level for name, level in found.items()}

    def stimuli(self) -> pd.DataFrame:
        """Trials and usable trials for each stimulus, including those of the sets that nobody has seen."""
        keys = ["set", "stimulus", "label"]
        counts = self.trials.groupby(keys, observed=True, dropna=False)["usable"].agg(["size", "sum"])
        seen = {
            (*names, "" if pd.isna(label) else label): pair for (*names, label), *pair in counts.itertuples()
        }
        offered = {
            (info.name, item.name, item.label): [0, 0]
            for info in self.sets.values()
            if info.stimulus_set
            for item in info.stimulus_set.stimuli
        }
        rows = [(*key, *numbers) for key, numbers in (offered | seen).items()]
        table = pd.DataFrame(rows, columns=[*keys, "trials", "usable_trials"])
        table["retired"] = is_retired(table, self.sets)
        return table.sort_values(["set", "label", "stimulus"], ignore_index=True)

    def scanpaths(self) -> pd.DataFrame:
        """The place and time of every glimpse, as in an export's scanpaths.csv."""
        return scanpaths_of(self.episodes, self.sets)

    def trial_counts(self) -> tuple[int, int]:
        """All trials and the usable ones, with those of an exam."""
        tables = [each for each in self.task_tables.values() if "trial" in each]
        usable = pd.concat(
            [self.trials["usable"], *(each.drop_duplicates("trial")["usable"] for each in tables)]
        )
        return len(usable), int(usable.sum())

    def not_usable(self) -> dict[str, int]:
        """How many trials are not usable, by the reason."""
        return largest_first(Counter(self.trials["exclusion"].dropna().tolist()))

    def session_outcomes(self) -> dict[str, int]:
        """How many sessions have each outcome, or are under way."""
        return largest_first(Counter(self.sessions["outcome"].astype(object).fillna("under_way").tolist()))

    def trial_positions(self) -> np.ndarray:
        """For each episode, the position of its trial in `trials`."""
        return np.searchsorted(self.trials["trial"].to_numpy(), self.episodes["trial"].to_numpy())

    def progress(self) -> list[Progress]:
        """The steps of each trial, in the order of `trials`, as the task's own rules take them."""
        chosen = [tuple(text.split(CLASS_SEPARATOR)) for text in self.episodes["classes"].cat.categories] + [
            ()
        ]
        choices = [chosen[code] for code in self.episodes["classes"].cat.codes.tolist()]
        clicks = list(map(Cell, self.episodes["row"].tolist(), self.episodes["col"].tolist()))
        ends = np.bincount(self.trial_positions(), minlength=len(self.trials)).cumsum().tolist()
        trials = self.trials
        is_short = trials["clicks"] < rule_of(trials, self.numbered_rules, "most_clicks")
        closings = pd.DataFrame(
            {
                "stopped": trials["sure"] | (is_short & (trials["status"] == "complete")),
                "description": trials.get("description"),
                "confidence": trials["confidence"],
            }
        ).astype(object)
        closings = closings.where(closings.notna(), None)
        return [
            Progress(tuple(clicks[start:end]), tuple(filter(None, choices[start:end])), *closing)
            for start, end, closing in zip([0, *ends], ends, closings.to_numpy(), strict=False)
        ]

    def __repr__(self) -> str:
        trials, usable = self.trial_counts()
        return (
            f"<Dataset {self.name!r}: {trials:,} {self.kind} trials "
            f"({usable:,} usable) of {', '.join(self.sets) or 'no set'}>"
        )

    def _single(self, options: Mapping[Any, Any], column: str) -> Any:
        used = list(options) if len(options) == 1 else list(self.trials[column].unique())
        if len(used) != 1:
            raise UserError(f"{self.name} has {len(used)} {column}s. Take one of its parts() first.")
        return options[used[0]]

    def _part_name(
        self, set_name: str, condition: str, number: int, keys: Sequence[tuple[str, str, int]]
    ) -> str:
        details = [set_name] if any(name != set_name for name, *_ in keys) else []
        details += [condition] if condition else []
        details += (
            [f"protocol {number}"] if [key[:2] for key in keys].count((set_name, condition)) > 1 else []
        )
        return ", ".join([self.name, *details])


def sorted_by(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """One that is in order already, as most are, is not copied."""
    columns, in_order = [table[key].to_numpy() for key in reversed(keys)], np.True_
    for each in columns:
        in_order = (each[1:] > each[:-1]) | ((each[1:] == each[:-1]) & in_order)
    return (table if in_order.all() else table.take(np.lexsort(columns))).reset_index(drop=True)
