"""Measures as people read them, the same in the terminal and the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.measures.summary import EFFICIENCY, Measures
from attention_mnist.analysis.overview import Analysis
from attention_mnist.core.wording import counted

TITLES = {
    "samples_to_recognise": "Samples to recognise",
    "seconds_to_recognise": "Seconds to recognise",
    "area_seen": "Area seen",
    "score": "Score",
}
FORMATS = {"samples_to_recognise": ".3f", "seconds_to_recognise": ".2f", "area_seen": ".2%", "score": ".2f"}
UNKNOWN = "–"


def number(value: float, spec: str = ".2f") -> str:
    return UNKNOWN if pd.isna(value) else format(value, f"z{spec}")  # never -0.00


def interval(row: Any, spec: str = ".2f") -> str:
    """A row's value, with its interval if it has one."""
    bounds = "" if pd.isna(row["low"]) else f" [{number(row['low'], spec)}, {number(row['high'], spec)}]"
    return number(row["value"], spec) + bounds


def worded(table: pd.DataFrame, rows: str, title: str) -> pd.DataFrame:
    """A long table of efficiency measures as text, with a row for each value of the column `rows`."""
    lines: dict[str, dict[str, str]] = {}
    for row in table.to_dict("records"):
        line = lines.setdefault(row[rows], {title: row[rows], "Trials": f"{row['trials']:,}"})
        line[TITLES[row["measure"]]] = interval(row, FORMATS[row["measure"]])
    return pd.DataFrame(list(lines.values()))


def efficiency_table(family: Sequence[Measures]) -> pd.DataFrame:
    """A row for each part, and one for the paper if it used that set."""
    overall = pd.concat(
        part.overall.loc[list(EFFICIENCY)].reset_index().assign(source=part.data.name) for part in family
    )
    table = worded(overall, "source", "Source")
    if known := in_paper(family):
        figures = [_paper_figure(known, name) for name in EFFICIENCY]
        table.loc[len(table)] = ["The paper (people)", f"{known.responses:,}", *figures]
    return table


def in_paper(family: Sequence[Measures]) -> paper.PaperSet | None:
    return next((paper.SETS[name] for part in family if (name := part.data.set.name) in paper.SETS), None)


def untimed_note(part: Measures) -> str | None:
    timed = part.overall["trials"]["seconds_to_recognise"]
    if 0 < timed < part.trials:
        return f"{part.data.name}: Seconds rest on {counted(timed, 'trial')}; the others lack a duration."
    return None


def terminal_lines(analysis: Analysis) -> Iterator[str]:
    for part in analysis.parts:
        known = paper.SETS.get(part.data.set.name)
        trials = counted(part.trials, "usable trial" if part.usable_only else "trial")
        total = f" of {len(part.data.trials):,}" * (part.trials < len(part.data.trials))
        yield f"{part.data.name}: {trials}{total} on {part.data.set.name}"
        for name in EFFICIENCY if part.trials else ():
            theirs = f"the paper: {_paper_figure(known, name)}" if known else ""
            ours = interval(part.overall.loc[name], FORMATS[name])
            yield f"  {TITLES[name]:<22}{ours:<26}{theirs}".rstrip()
        if part.overall["low"].notna().any():
            yield f"  In brackets: 95% intervals, resampled by {part.sample.unit}."
        yield ""
    for each in analysis.findings:
        yield from each.lines()
    yield from analysis.notes()
    yield from filter(None, map(untimed_note, analysis.parts))
    if in_paper(analysis.parts):
        yield "Area is the union of the patches; no definition that we tried gives the paper's figure."


def _paper_figure(known: paper.PaperSet, name: str) -> str:
    return format(getattr(known, name), ".1%" if name == "area_seen" else "g")
