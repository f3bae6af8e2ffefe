"""Several sources side by side: what `analyze` works out."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.exams.takers import Takers
from attention_mnist.analysis.experiments.findings import Experiments
from attention_mnist.analysis.findings import Findings, flat, records
from attention_mnist.analysis.headline import Headline, is_own, lacks_failures, reasons_left_out
from attention_mnist.analysis.measures.comparison import compare_maps
from attention_mnist.analysis.measures.sample import resampling_unit
from attention_mnist.analysis.measures.summary import EFFICIENCY, TABLES, Measures
from attention_mnist.analysis.pictures.findings import PictureMaps
from attention_mnist.analysis.pictures.sources import is_exported, is_table_of_points
from attention_mnist.analysis.slices import Say
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted


class Analysis:
    """`headlines` and `parts` describe each source by set, condition and rules. Sources are never merged."""

    def __init__(
        self,
        sources: Sequence[Dataset | Path],  # a Path is a table of points
        findings: Sequence[Findings] = (),
        *,
        images: str | Path | None = None,
        against: Dataset | Path | None = None,
        sigma_px: float | None = None,
    ) -> None:
        if not sources and not findings:
            raise UserError("Give at least one study, export, published file or table of points.")
        datasets = [each for each in sources if isinstance(each, Dataset)]
        self.datasets = [
            replace(each, name=name) for each, name in zip(datasets, _titles(datasets), strict=True)
        ]
        mapped: list[Dataset | Path] = [*self.datasets, *(each for each in sources if isinstance(each, Path))]
        self.maps = PictureMaps(mapped, images=images, against=against, sigma_px=sigma_px)
        self.experiments = Experiments(self.datasets)
        self.findings = [self.experiments, self.maps, *_takers(self.datasets), *findings]
        self._headlines = [[Headline(part) for part in each.parts()] for each in self.datasets]
        self.headlines = [part for each in self._headlines for part in each]
        # Pictures, and trials without classes, have maps in place of these.
        self.parts = [
            Measures(part.data, usable_only=part.data.kind != "model")
            for part in self.headlines
            if part.data.has_cell_measures
        ]

    @property
    def names(self) -> list[str]:
        return [*(each.name for each in self.datasets), *(n for each in self.findings for n in each.names)]

    @cached_property
    def families(self) -> list[list[Measures]]:
        """The parts, grouped so that those with the same classes and image size can be compared."""
        families: list[list[Measures]] = []
        for part in self.parts:
            found = next((each for each in families if each[0].data.set.same_task(part.data.set)), None)
            if found is None:
                families.append(found := [])
            found.append(part)
        return families

    @cached_property
    def map_comparisons(self) -> pd.DataFrame:
        """Each later part's click maps against those of the first in its family."""
        tables = []
        for family in self.families:
            filled = [part for part in family if part.trials]
            for other in filled[1:]:
                table = compare_maps(filled[0].counted, other.counted, usable_only=False)
                tables.append(table.assign(reference=filled[0].data.name, source=other.data.name))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def headline(self) -> dict[str, Any]:
        """Means over the first source, joined by later ones that only add other sets under the same rules.

        There are no means where the first source has several conditions or protocols.
        """
        joined = self._joined()
        parts = [part for index in joined for part in self._headlines[index]]
        single = parts if len(_protocols(parts)) == 1 else []
        complete = [part.complete for part in single if not lacks_failures(part.data)]
        over_complete = _plain_means(complete, ("accuracy", *EFFICIENCY))
        # An exam study has no parts.
        answered = sum(self.datasets[index].trial_counts()[1] for index in joined)
        return {
            "accuracy": over_complete.pop("accuracy"),
            "complete": {"trials": sum(len(part.complete) for part in parts), **over_complete},
            "trials": (sum(len(part.counted) for part in parts) or answered) if joined else None,
            **_plain_means([part.counted for part in single], EFFICIENCY),
            "kind": self.datasets[0].kind if joined else None,
            "of": [self.datasets[index].name for index in joined],
        }

    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON. The tables by class and episode are in `tables`."""
        measured = {part.data.name: part for part in self.parts}
        blend = [
            f"{self.datasets[0].name}: It has several conditions or protocols, which are never blended. "
            "So the top-level means are null, and each one's are in `parts`."
            for parts in self._headlines[:1]
            if len(_protocols(parts)) > 1
        ]
        return {
            **self.headline(),
            "notes": self.notes() + self.maps.notes + blend,
            "parts": [_summary_of(part, measured.get(part.data.name)) for part in self.headlines],
            "map_comparisons": records(self.map_comparisons),
            **{key: value for each in self.findings for key, value in each.summary().items()},
        }

    def notes(self) -> list[str]:
        notes = [f"{each.name}: {note}" for each in self.datasets for note in each.notes]
        return notes + [
            f"{part.data.name}: No trial is usable yet ({reasons_left_out(part.data)}). "
            f"A usable trial is complete, {_needs(part.data.rules)}, "
            "and is from a session that is neither excluded nor provisional."
            for part in self.headlines
            if part.counted.empty
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table of measures, for all parts together, with a `source` column."""
        tables = {
            name: pd.concat(
                {part.data.name: flat(getattr(part, name)) for part in self.parts}, names=["source"]
            ).reset_index("source")
            for name in (TABLES if self.parts else ())
        }
        if own := {part.data.name: flat(part.over_complete) for part in self.headlines if is_own(part.data)}:
            tables["complete"] = pd.concat(own, names=["source"]).reset_index("source")
        for each in self.findings:
            tables |= each.tables()
        return tables | ({"map_comparisons": self.map_comparisons} if len(self.map_comparisons) else {})

    def save_tables(self, folder: str | Path) -> None:
        from attention_mnist.analysis.exports.tables import write_table

        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, table in self.tables().items():
            write_table(table, Path(folder) / f"{name}.csv")

    def _joined(self) -> list[int]:
        """The places of the sources that the headline describes."""
        joined: list[int] = []
        for index, each in enumerate(self.datasets):
            protocols = _protocols(self._headlines[index])
            is_alike = each.kind == self.datasets[0].kind and protocols == _protocols(self._headlines[0])
            if is_alike and not any(each.sets.keys() & self.datasets[other].sets.keys() for other in joined):
                joined.append(index)
        return joined


def analyze(
    *sources: str | Path | Dataset,
    kind: str | None = None,
    data: str | Path | None = None,
    images: str | Path | None = None,
    against: str | Path | Dataset | None = None,
    sigma_px: float | None = None,
    lean: bool = False,
    say: Say = str,
) -> Analysis:
    """Loads each source, as `load` does, and measures them side by side.

    A source may also be a table of points on the pictures in the folder `images`. Maps by picture are
    smoothed by `sigma_px`, and compared with those of the source `against`.
    """

    def opened(source: str | Path | Dataset, kind: str | None = kind) -> Dataset | Path:
        if isinstance(source, Dataset):
            return source
        if is_table_of_points(source):
            return Path(source).expanduser()
        return load(source, kind=kind, data=data, flags=False, lean=lean, say=say)

    # An export holds one kind, so `kind` would only keep a pilot from being compared with real data.
    other = None if against is None else opened(against, None if is_exported(against) else kind)
    return Analysis([*map(opened, sources)], images=images, against=other, sigma_px=sigma_px)


def _takers(datasets: Sequence[Dataset]) -> list[Takers]:
    """All exam studies make one comparison."""
    exams = {each.name: each.task_tables for each in datasets if "answers" in each.task_tables}
    if not exams:
        return []
    people = {name: tables["answers"] for name, tables in exams.items()}
    return [Takers(people, pd.concat(tables["system_answers"] for tables in exams.values()))]


def _protocols(parts: Iterable[Headline]) -> set[tuple[Rules, str]]:
    return {(part.data.rules, part.data.condition) for part in parts}


def _plain_means(tables: Sequence[pd.DataFrame], names: Sequence[str]) -> dict[str, float | None]:
    if not tables:
        return dict.fromkeys(names)
    means = pd.concat(each[list(names)].astype(float) for each in tables).mean().dropna()
    return {name: float(means[name]) if name in means else None for name in names}


def _needs(rules: Rules) -> str:
    if rules.has_right_answer:
        return "has the true class in its last choice"
    return f"has at least {counted(rules.least_clicks, 'click')}"


def _titles(datasets: Iterable[Dataset]) -> list[str]:
    """Distinct names that say if the data is not from a real study, wherever a figure ends up."""
    titles: list[str] = []
    for each in datasets:
        is_plain = (
            each.kind not in KIND_NOTES or each.name == each.kind or each.name.endswith(f"({each.kind})")
        )
        title = each.name if is_plain else f"{each.name} ({each.kind})"
        titles.append(f"{title} #{len(titles) + 1}" if title in titles else title)
    return titles


def _summary_of(part: Headline, measures: Measures | None) -> dict[str, Any]:
    data = part.data
    summary = {
        "source": data.name,
        "kind": data.kind,
        "set": data.set.name,
        "condition": data.condition or None,
        "protocol": json.loads(data.rules.to_json()),
        "trials": len(part.counted),
        "all_trials": len(data.trials),
        "participants": part.counted["participant"].nunique() or None,
        "resampled_by": resampling_unit(part.counted),
        "paper": {name: getattr(part.paper, name) for name in EFFICIENCY} if part.paper else None,
        "complete": [] if lacks_failures(data) else records(part.over_complete),
    }
    if measures is None:
        return summary | {"overall": records(part.over_counted)}
    curves = pd.concat(measures.curve(name) for name in ("accuracy", "set_size", "duration_s"))
    tables = {name: getattr(measures, name) for name in TABLES if name not in ("by_episode", "confusion")}
    return summary | {name: records(table) for name, table in {"by_episode": curves, **tables}.items()}
