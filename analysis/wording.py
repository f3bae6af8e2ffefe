"""Measures as people read them, the same in the terminal and the report."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.headline import Headline, is_own
from attention_mnist.analysis.measures.sample import resampling_unit
from attention_mnist.analysis.measures.summary import EFFICIENCY
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.analysis.overview import Analysis

_SHOWN = {
    "accuracy": ("Accuracy", ".1%"),
    "samples_to_recognise": ("Samples to recognise", ".3f"),
    "seconds_to_recognise": ("Seconds to recognise", ".2f"),
    "clicks": ("Clicks", ".2f"),
    "viewed_s": ("Seconds viewed", ".2f"),
    "area_seen": ("Area seen", ".2%"),
    "confidence": ("Confidence", ".2f"),
    "score": ("Score", ".2f"),
}
TITLES = {name: title for name, (title, _) in _SHOWN.items()}
FORMATS = {name: spec for name, (_, spec) in _SHOWN.items()}
UNKNOWN = "–"


def number(value: float, spec: str = ".2f") -> str:
    return UNKNOWN if pd.isna(value) else format(value, f"z{spec}")  # never -0.00


def interval(row: Any, spec: str = ".2f") -> str:
    """A row's value, with its interval if it has one."""
    bounds = "" if pd.isna(row["low"]) else f" [{number(row['low'], spec)}, {number(row['high'], spec)}]"
    return number(row["value"], spec) + bounds


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def wrapped(text: str, opening: str = "") -> list[str]:
    """A paragraph for the terminal. An option's name is never split."""
    indent = " " * len(opening)
    return textwrap.wrap(text, 100, initial_indent=opening, subsequent_indent=indent, break_on_hyphens=False)


def table_lines(table: pd.DataFrame) -> list[str]:
    """A table of text in aligned columns, for the terminal."""
    rows = [list(table.columns), *table.astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows if any(row)]


def worded(table: pd.DataFrame, rows: str, title: str) -> pd.DataFrame:
    """A long table of measures as text, with a row for each value of the column `rows`."""
    lines: dict[str, dict[str, str]] = {}
    for row in table.to_dict("records"):
        line = lines.setdefault(row[rows], {title: row[rows], "Trials": f"{row['trials']:,}"})
        line[TITLES[row["measure"]]] = interval(row, FORMATS[row["measure"]])
    return pd.DataFrame(list(lines.values())).fillna(UNKNOWN)


def complete_table(parts: Sequence[Headline]) -> pd.DataFrame:
    means = pd.concat(part.over_complete.reset_index().assign(source=part.data.name) for part in parts)
    return worded(means, "source", "Source")


def efficiency_table(parts: Sequence[Headline]) -> pd.DataFrame:
    """A row for each part. The paper's follows the last one that has its protocol."""
    means = pd.concat(part.over_counted.reset_index().assign(source=part.data.name) for part in parts)
    rows: list[Any] = worded(means, "source", "Source").to_dict("records")
    if alike := [index for index, part in enumerate(parts) if part.paper and len(part.counted)]:
        known, others = parts[alike[-1]].paper, not all(part.paper for part in parts)
        assert known
        name = "The paper (people)" + ", under the rules of the row above" * others
        figures = {TITLES[measure]: _paper_figure(known, measure) for measure in EFFICIENCY}
        rows.insert(alike[-1] + 1, {"Source": name, "Trials": f"{known.responses:,}", **figures})
    return pd.DataFrame(rows).fillna(UNKNOWN)


def shows_paper(parts: Sequence[Headline]) -> bool:
    return any(part.paper and len(part.counted) for part in parts)


def untimed_note(part: Headline) -> str | None:
    means, trials = (
        (part.over_complete, part.complete) if is_own(part.data) else (part.over_counted, part.counted)
    )
    timed = means["trials"].get("seconds_to_recognise", 0)
    if 0 < timed < len(trials):
        return f"{part.data.name}: Seconds rest on {counted(timed, 'trial')}; the others lack a duration."
    return None


def terminal_lines(analysis: "Analysis") -> Iterator[str]:
    for part in analysis.headlines:
        yield from _headline_lines(part)
        yield ""
    for each in analysis.findings:
        yield from each.lines()
    yield from analysis.notes()
    yield from filter(None, map(untimed_note, analysis.headlines))
    if shows_paper(analysis.headlines):
        yield "Area is the union of the patches; no definition that we tried gives the paper's figure."


def _headline_lines(part: Headline) -> Iterator[str]:
    data, columns = part.data, {}
    if is_own(data):
        kind, trials = "complete trial", part.complete
        columns["All complete trials"] = part.over_complete
        if len(part.counted) and (len(part.counted) < len(trials) or part.paper):
            columns[f"Usable trials only ({len(part.counted):,})"] = part.over_counted
    else:
        kind, trials = "trial" if data.kind == "model" else "usable trial", part.counted
        columns[""] = part.over_counted
    total = f" of {len(data.trials):,}" * (len(trials) < len(data.trials))
    yield f"{data.name}: {counted(len(trials), kind)}{total} on {data.set.name}"
    if trials.empty:
        return
    first = next(iter(columns.values()))
    rows = [
        [
            TITLES[name],
            *(
                interval(each.loc[name], FORMATS[name]) if name in each.index else ""
                for each in columns.values()
            ),
            f"the paper: {_paper_figure(part.paper, name)}"
            if part.paper and len(part.counted) and name in EFFICIENCY
            else "",
        ]
        for name in first.index
    ]
    yield from table_lines(pd.DataFrame(rows, columns=["", *columns, ""]))
    if first["low"].notna().any():
        yield f"  In brackets: 95% intervals, resampled by {resampling_unit(trials)}."


def _paper_figure(known: paper.PaperSet, name: str) -> str:
    return format(getattr(known, name), ".1%" if name == "area_seen" else "g")
