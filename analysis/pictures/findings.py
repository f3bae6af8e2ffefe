"""Maps by picture as a part of `analyze`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.findings import Findings
from attention_mnist.analysis.pictures.measured import Measured, means_of
from attention_mnist.analysis.pictures.points import Points
from attention_mnist.analysis.pictures.sources import gather
from attention_mnist.analysis.wording import wrapped
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import some_of
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.analysis.report.blocks import Section

SIGMAS_PX = (1, 1000)


class PictureMaps(Findings):
    """`parts` has the figures of each source and condition. A Path is a table of points."""

    def __init__(
        self,
        sources: Sequence[Dataset | Path],
        *,
        against: Dataset | Path | None = None,
        images: str | Path | None = None,
        sigma_px: float | None = None,
    ) -> None:
        if sigma_px is not None and not SIGMAS_PX[0] <= sigma_px <= SIGMAS_PX[1]:
            raise UserError("--sigma-px must be from {} to {:,} pixels.".format(*SIGMAS_PX))
        self.names = [each.name for each in sources if isinstance(each, Path)]
        self.sources, others = gather(sources, against, images)
        if sigma_px is not None and not self.sources:
            raise UserError("--sigma-px is for maps by picture. This source has maps by class, in cells.")
        self.parts = [part for each in self.sources if each.viewed for part in _parts(each, others, sigma_px)]
        if against and not any(part.shared for part in self.parts):
            ours, theirs = (
                [name for each in side for name in each.viewed] for side in (self.sources, others)
            )
            raise UserError(
                f"There is nothing to compare: no picture has usable points on both sides. The source has "
                f"{some_of(ours) or 'none'}, and --against has {some_of(theirs) or 'none'}."
            )
        notes = [note for each in (*self.sources, *others) for note in each.notes]
        if images is not None and not any(isinstance(each, Path) for each in (*sources, against)):
            notes.append(
                "--images was not used, since a study or an export has its own pictures. An export's "
                "scanpaths.csv stands for the whole export; to read it as a plain table, give a copy."
            )
        self.notes = list(dict.fromkeys([*notes, *self._gaps(others)]))

    def summary(self) -> dict[str, Any]:
        if not self.sources:
            return {}
        compared = [part.by_picture for part in self.parts if part.shared]
        means = means_of(pd.concat(compared)) if self._is_one_comparison() else {}
        return {"map_correlation": None, "map_nss": None, **means, "maps": [p.summary() for p in self.parts]}

    def lines(self) -> Iterator[str]:
        for part in self.parts:
            found = part.summary()
            yield f"Maps of {part.title}: {described(part)}"
            if found["pictures_compared"]:
                over = f"mean over {counted(found['pictures_compared'], 'picture')}"
                yield f"  {'Correlation':<22}{found['map_correlation']:z.3f}, {over}"
                yield f"  {'NSS':<22}{found['map_nss']:z.3f}"
            yield from [*wrapped(part.advice, "  "), ""]
        yield from self.notes

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            f"maps_{name}": pd.concat(
                {(p.points.name, p.against.name if p.against else ""): getattr(p, name) for p in self.parts},
                names=["source", "against"],
            )
            .reset_index(["source", "against"])
            .reset_index(drop=True)
            for name in (("by_picture", "by_viewers") if self.parts else ())
        }

    def sections(self) -> Iterable["Section"]:
        from attention_mnist.analysis.pictures.report import map_sections

        return map_sections(self)

    def _is_one_comparison(self) -> bool:
        """Several sets may make one mean. Several sources, conditions or rules may not."""
        compared = [part for part in self.parts if part.shared]
        names = [name for part in compared for name in part.shared]
        kinds = {(_terms(part.points), _terms(part.against)) for part in compared}
        return len(kinds) == 1 and len(names) == len(set(names))

    def _gaps(self, others: Sequence[Points]) -> Iterator[str]:
        for points in self.sources:
            compared = {name for part in self.parts if part.points is points for name in part.shared}
            if not points.viewed:
                yield f"{points.name}: No usable trial has a click yet, so there are no maps."
            elif others and (alone := [name for name in points.viewed if name not in compared]):
                yield (
                    f"{points.name}: Not compared, for lack of points in the other source: "
                    f"{counted(len(alone), 'picture')} ({some_of(alone)})."
                )
        if others and not self._is_one_comparison():
            yield "Sources, conditions and rules are compared one by one, never as a blend."


def described(part: Measured) -> str:
    table = part.by_picture
    viewers = ""
    if part.points.has_viewers:
        viewers = f", {_span(table['viewers'])} viewer{'s' * int(table['viewers'].max() > 1)} each"
    pictures = counted(len(table), "picture")
    return (
        f"{counted(table['points'].sum(), 'point')} on {pictures}{viewers}, σ {_span(table['sigma_px'])} px"
    )


def _span(values: "pd.Series") -> str:
    return " to ".join(dict.fromkeys(f"{each:,g}" for each in (values.min(), values.max())))


def _parts(points: Points, others: Sequence[Points], sigma_px: float | None) -> list[Measured]:
    compared = [part for other in others if (part := Measured(points, other, sigma_px)).shared]
    return compared or [Measured(points, None, sigma_px)]


def _terms(points: Points | None) -> object:
    return points and (points.condition, points.kind, points.data.rules if points.data else points.name)
