"""Several sources side by side: what `analyze` works out."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.findings import Findings
from attention_mnist.analysis.measures.comparison import compare_maps
from attention_mnist.analysis.measures.summary import EFFICIENCY, TABLES, Measures
from attention_mnist.analysis.pictures.findings import PictureMaps
from attention_mnist.analysis.pictures.sources import is_table_of_points
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.core.errors import UserError


class Analysis:
    """`parts` holds the measures of each source, by set and rules. Sources are never merged."""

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
        self.findings = [self.maps, *findings]
        self.parts = [
            Measures(part, usable_only=_is_filtered(part)) for each in self.datasets for part in each.parts()
        ]
        self.picture_parts: list[Dataset] = []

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
        """Means over the first source's counted trials, joined by later sources that only add other sets."""
        first, *later = self.datasets
        joined = [first]
        for each in later:
            if each.kind == first.kind and not any(each.sets.keys() & other.sets.keys() for other in joined):
                joined.append(each)
        trials = pd.concat(
            [
                each.trials.loc[each.trials["usable"] | (not _is_filtered(each)), list(EFFICIENCY)]
                for each in joined
            ]
        )
        means = {str(name): None if pd.isna(mean) else float(mean) for name, mean in trials.mean().items()}
        return {"trials": len(trials), **means, "kind": first.kind, "of": [each.name for each in joined]}

    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON. The tables by class and episode are in `tables`."""
        return {
            **(self.headline() if self.datasets else {}),
            "notes": self.notes() + self.maps.notes,
            "parts": [_summary_of(part) for part in self.parts],
            "map_comparisons": _records(self.map_comparisons),
            **{key: value for each in self.findings for key, value in each.summary().items()},
        }

    def notes(self) -> list[str]:
        notes = [f"{each.name}: {note}" for each in self.datasets for note in each.notes]
        return notes + [
            f"{part.data.name}: No trial is usable yet ({part.reasons_left_out()}). "
            "A usable trial is complete, has the true class in its last choice, "
            "and is from a session that is neither excluded nor provisional."
            for part in self.parts
            if not part.trials
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table of measures, for all parts together, with a `source` column."""
        tables = {
            name: pd.concat(
                {part.data.name: _flat(getattr(part, name)) for part in self.parts}, names=["source"]
            ).reset_index("source")
            for name in (TABLES if self.parts else ())
        }
        for each in self.findings:
            tables |= each.tables()
        return tables | ({"map_comparisons": self.map_comparisons} if len(self.map_comparisons) else {})

    def save_tables(self, folder: str | Path) -> None:
        from attention_mnist.analysis.exports.tables import write_table

        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, table in self.tables().items():
            write_table(table, Path(folder) / f"{name}.csv")


def analyze(
    *sources: str | Path | Dataset,
    kind: str | None = None,
    data: str | Path | None = None,
    images: str | Path | None = None,
    against: str | Path | Dataset | None = None,
    sigma_px: float | None = None,
) -> Analysis:
    """Loads each source, as `load` does, and measures them side by side.

    A source may also be a table of points on the pictures in the folder `images`. Maps by picture are
    smoothed by `sigma_px`, and compared with those of the source `against`.
    """

    def opened(source: str | Path | Dataset) -> Dataset | Path:
        if isinstance(source, Dataset):
            return source
        if is_table_of_points(source, images):
            return Path(source).expanduser()
        return load(source, kind=kind, data=data, flags=False)

    other = None if against is None else opened(against)
    return Analysis([*map(opened, sources)], images=images, against=other, sigma_px=sigma_px)


def _is_filtered(data: Dataset) -> bool:
    return data.kind != "model"  # dropping a model's failures would only flatter it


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


def _summary_of(part: Measures) -> dict[str, Any]:
    data = part.data
    in_paper = paper.SETS.get(data.set.name)
    return {
        "source": data.name,
        "kind": data.kind,
        "set": data.set.name,
        "protocol": json.loads(data.rules.to_json()),
        "trials": part.trials,
        "all_trials": len(data.trials),
        "participants": part.sample.trials["participant"].nunique() or None,
        "resampled_by": part.sample.unit,
        "paper": {name: getattr(in_paper, name) for name in EFFICIENCY} if in_paper else None,
        "by_episode": _records(
            pd.concat(part.curve(name) for name in ("accuracy", "set_size", "duration_s"))
        ),
        **{name: _records(getattr(part, name)) for name in TABLES if name not in ("by_episode", "confusion")},
    }


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=table.index.name is None)


def _records(table: pd.DataFrame) -> Any:
    return json.loads(_flat(table).to_json(orient="records"))
