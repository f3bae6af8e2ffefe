"""The figures of one source's maps in one condition, alone or against another source."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from attention_mnist.analysis.findings import records
from attention_mnist.analysis.pictures import agreement
from attention_mnist.analysis.pictures.advice import when_to_stop
from attention_mnist.analysis.pictures.agreement import Curves, Match
from attention_mnist.analysis.pictures.points import Points, Viewed
from attention_mnist.analysis.pictures.sources import paired


@dataclass(frozen=True, eq=False, repr=False)
class Measured:
    points: Points
    against: Points | None
    sigma_px: float | None

    @property
    def title(self) -> str:
        return self.points.name + (f" against {self.against.name}" if self.against else "")

    @cached_property
    def shared(self) -> dict[str, Viewed]:
        """The other source's points, by picture."""
        return paired(self.points, self.against) if self.against else {}

    @cached_property
    def by_picture(self) -> pd.DataFrame:
        rows = []
        for name, viewed in self.points.viewed.items():
            other = self.shared.get(name)
            match = agreement.match(viewed, other, self.sigma_px) if other else (None, None)
            viewers = viewed.viewers if self.points.has_viewers else None
            rows.append((name, viewers, len(viewed.pixels), viewed.sigma(self.sigma_px), *match))
        table = pd.DataFrame(rows, columns=["image", "viewers", "points", "sigma_px", *Match._fields])
        return table.astype({"viewers": "Int64", "correlation": float, "nss": float})

    @cached_property
    def curves(self) -> Curves:
        viewed = self.points.viewed
        pairs = [(viewed[name], self.shared.get(name)) for name in self.shared or viewed]
        return agreement.curves(pairs, self.sigma_px)

    @property
    def by_viewers(self) -> pd.DataFrame:
        columns = {name: pd.Series(curve.values) for name, curve in self.curves._asdict().items()}
        table = pd.DataFrame(columns)
        table.insert(0, "viewers", table.index + 1)
        return table

    @property
    def advice(self) -> str:
        viewers = [viewed.viewers for viewed in self.points.viewed.values()]
        return when_to_stop(self.curves.between_groups, viewers) if self.points.has_viewers else ""

    def summary(self) -> dict[str, Any]:
        table = self.by_picture
        return {
            "source": self.points.name,
            "kind": self.points.kind,
            "condition": self.points.condition or None,
            "against": self.against.name if self.against else None,
            "pictures": len(table),
            "pictures_compared": int(table["correlation"].count()),
            "points": int(table["points"].sum()),
            "sigma_px": float(table["sigma_px"].iloc[0]) if table["sigma_px"].nunique() == 1 else None,
            **means_of(table),
            "viewers_needed": agreement.viewers_needed(self.curves.between_groups),
            "advice": self.advice,
            "by_viewers": records(self.by_viewers),
        }


def means_of(by_picture: pd.DataFrame) -> dict[str, float | None]:
    means = {name: by_picture[name].mean() for name in Match._fields}
    return {f"map_{name}": None if pd.isna(mean) else float(mean) for name, mean in means.items()}
