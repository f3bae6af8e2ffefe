"""Contrasts in each form that `analyze` gives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.experiments import losses
from attention_mnist.analysis.experiments.contrasts import ALPHA
from attention_mnist.analysis.experiments.experiment import Experiment, experiments_in, left_out_notes
from attention_mnist.analysis.findings import Findings
from attention_mnist.analysis.wording import FORMATS, TITLES, UNKNOWN, interval, number, table_lines, wrapped
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.analysis.report.blocks import Block, Section

CONTRAST_KEYS = ["factor", "a", "b", "measure", "difference", "low", "high", "p"]
INTERACTION_KEYS = [*CONTRAST_KEYS[:3], "by", "by_a", "by_b", *CONTRAST_KEYS[3:]]
_TABLES = ("contrasts", "interactions", "conditions")
METHOD = (
    "Each difference comes from a linear mixed model of all complete trials, right or wrong, in which "
    "participants and stimuli vary in their means and in the effect. Its 95% interval and p-value use "
    "Satterthwaite's degrees of freedom."
)
_READING = "Differences in accuracy and area are in percentage points."
_INTERACTION = (
    "An interaction is how much the first difference changes from one level of the other factor to the next."
)


class Experiments(Findings):
    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.by_source = {data.name: experiments_in(data) for data in datasets}
        self.all = [each for found in self.by_source.values() for each in found]
        self.notes = [note for data in datasets for note in left_out_notes(data, self.by_source[data.name])]

    def summary(self) -> dict[str, Any]:
        """The top level describes the first experiment."""
        details = [
            {
                "source": each.data.name,
                "factors": [factor._asdict() for factor in each.factors],
                "comparisons": each.comparisons,
                **{name: _exact_records(getattr(each, name)) for name in _TABLES},
                "notes": each.notes + self.notes,
            }
            for each in self.all
        ]
        first: dict[str, Any] = details[0] if details else {}
        return {
            "contrasts": [{key: row[key] for key in CONTRAST_KEYS} for row in first.get("contrasts", ())],
            "interactions": [
                {key: row[key] for key in INTERACTION_KEYS} for row in first.get("interactions", ())
            ],
            "comparisons": first.get("comparisons", 0),
            "conditions": first.get("conditions", []),
            "experiments": details,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: pd.concat(
                {each.data.name: getattr(each, name) for each in self.all}, names=["source"]
            ).reset_index("source")
            for name in (_TABLES if self.all else ())
        }

    def lines(self) -> Iterator[str]:
        for each in self.all:
            yield f"Contrasts in {each.data.name}, over {_extent(each)}"
            for name, table in _worded(each).groupby("Comparison", sort=False):
                yield from table_lines(table.drop(columns="Comparison").rename(columns={"Measure": name}))
                yield ""
            yield from (*table_lines(_losses(each)), "")
            for text in (METHOD, _how_many(each), *each.notes):
                yield from wrapped(text, "  ")
            yield ""
        yield from self.notes

    def sections(self) -> Iterator["Section"]:
        from attention_mnist.analysis.report.blocks import Section

        for each in self.all:
            yield Section(f"Contrasts: {each.data.name}", list(self._blocks(each)))

    def _blocks(self, experiment: Experiment) -> Iterator["Block"]:
        from attention_mnist.analysis.experiments.plots import difference_figures
        from attention_mnist.analysis.report.blocks import Chart, Notice, Section

        yield f"Over {_extent(experiment)}. {METHOD}"
        yield from map(Notice, self.notes + experiment.notes)
        caption = "Lines are 95% intervals, not adjusted for the number of comparisons."
        for figure in difference_figures(experiment.data.name, _labelled(experiment)):
            yield Chart(f"{experiment.data.name}-contrasts", figure, caption)
        if len(table := _worded(experiment)):
            yield table.assign(Comparison=table["Comparison"].mask(table["Comparison"].duplicated(), ""))
        yield _how_many(experiment)
        means = experiment.conditions[experiment.conditions["complete"] > 0]
        shown = {
            TITLES[name]: [number(value, FORMATS[name]) for value in means[name]]
            for name in experiment.measures
        }
        yield Section(
            "By condition",
            [
                "A drop-out counts in the condition of the person's last trial.",
                _losses(experiment),
                "Plain means. The model's differences also allow for who saw which image, "
                "so they can differ.",
                pd.DataFrame({"Condition": means["condition"].tolist(), **shown}),
            ],
        )


def _exact_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """With None for NaN, and with every digit, so that a tiny p-value does not become 0."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _extent(experiment: Experiment) -> str:
    trials = experiment.trials
    people = f" by {counted(n, 'participant')}" if (n := trials["participant"].nunique()) else ""
    return (
        f"{counted(len(trials), 'complete trial')}{people} on "
        f"{counted(trials['stimulus'].nunique(), 'image')}"
    )


def _how_many(experiment: Experiment) -> str:
    made = experiment.comparisons
    chance = (
        f" With no effect at all, {ALPHA * made:.2g} of them would have p below {ALPHA} on average. "
        '"Adjusted p" allows for all of them, by Holm\'s method.'
    )
    reading = f" {_READING}" + f" {_INTERACTION}" * bool(len(experiment.interactions))
    return f"{counted(made, 'comparison was', 'comparisons were')} made." + (chance + reading) * (made > 1)


def _label(row: Mapping[Any, Any]) -> str:
    first = "{factor}: {b} − {a}".format_map(row)
    return f"({first}) × " + "({by}: {by_b} − {by_a})".format_map(row) if "by" in row else first


def _labelled(experiment: Experiment) -> list[dict[Any, Any]]:
    rows = [*experiment.contrasts.to_dict("records"), *experiment.interactions.to_dict("records")]
    return [{**row, "label": _label(row), "value": row["difference"]} for row in rows]


def _worded(experiment: Experiment) -> pd.DataFrame:
    rows = [
        (
            row["label"],
            TITLES[row["measure"]],
            interval(row, FORMATS[row["measure"]]),
            _p(row["p"]),
            _p(row["p_holm"]),
        )
        for row in _labelled(experiment)
    ]
    return pd.DataFrame(
        rows, columns=["Comparison", "Measure", "Difference [95% interval]", "p", "Adjusted p"]
    )


def _p(value: float) -> str:
    return UNKNOWN if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def _losses(experiment: Experiment) -> pd.DataFrame:
    table = experiment.conditions
    numbers = {name.replace("_", " ").capitalize(): table[name].map("{:,}".format) for name in losses.COLUMNS}
    return pd.DataFrame({"Condition": table["condition"], **numbers})
