"""What the report says, section by section."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.headline import Headline, is_own
from attention_mnist.analysis.measures.bootstrap import RESAMPLES
from attention_mnist.analysis.measures.comparison import SPLITS
from attention_mnist.analysis.measures.maps import METRICS, SMOOTHING_CELLS, UNIFORM_SHARE
from attention_mnist.analysis.measures.sample import ALL_CLASSES, MAP_RESAMPLES, resampling_unit
from attention_mnist.analysis.measures.summary import Measures
from attention_mnist.analysis.overview import Analysis
from attention_mnist.analysis.report import mosaics, plots
from attention_mnist.analysis.report.blocks import Block, Chart, Folded, Notice, Section
from attention_mnist.analysis.report.details import details
from attention_mnist.analysis.report.methods import methods_blocks
from attention_mnist.analysis.wording import (
    complete_table,
    efficiency_table,
    interval,
    number,
    shows_paper,
    untimed_note,
)
from attention_mnist.core.wording import counted

_NOT_PUBLISHED = ("background_strength", "scoring", "extra_class_cost", "feedback")


def report_sections(analysis: Analysis, extra: Sequence[Section]) -> list[Section]:
    found = [
        section
        for each in analysis.findings
        if each is not analysis.experiments
        for section in each.sections()
    ]
    parts = analysis.headlines
    paragraphs = [
        Section(
            f"Methods paragraph: {each.name}", methods_blocks(each, analysis.experiments.by_source[each.name])
        )
        for each in analysis.datasets
        if is_own(each)
    ]
    if not parts:
        notes = [Section("Sources", [*map(Notice, analysis.notes())])] if analysis.notes() else []
        return [*notes, *found, *extra, *paragraphs]
    by_name = {part.data.name: part for part in parts}
    without_cells: dict[str, list[Headline]] = {}
    for part in parts:
        if not part.data.has_cell_measures:
            without_cells.setdefault(part.data.set.name, []).append(part)
    return [
        Section("Sources", list(_sources(analysis))),
        *analysis.experiments.sections(),
        *(
            Section(
                f"Results on {each[0].data.set.name}",
                list(_results(analysis, each, [by_name[part.data.name] for part in each])),
            )
            for each in analysis.families
        ),
        *(Section(f"Means on {name}", list(_means(each))) for name, each in without_cells.items()),
        *found,
        *extra,
        *(Section(f"In detail: {part.data.name}", details(part)) for part in analysis.parts),
        Section("Rules", list(_rules(parts))),
        *paragraphs,
        Section("Definitions and credits", list(_definitions(analysis))),
    ]


def _sources(analysis: Analysis) -> Iterator[Block]:
    yield pd.DataFrame(
        {
            "Source": part.data.name,
            "Kind": part.data.kind,
            "Set": part.data.set.name,
            "Trials": f"{len(part.data.trials):,}",
            "Usable": f"{part.data.trials['usable'].sum():,}",
            "Participants": part.complete["participant"].nunique() or "unknown",
            "Resampled by": resampling_unit(part.complete),
        }
        for part in analysis.headlines
    )
    yield from map(Notice, analysis.notes())
    for part in analysis.parts:
        if not (info := part.data.set).versions:
            lacking = (
                ""
                if info.class_means is not None
                else ", the mean images and the click maps' likeness to them"
            )
            yield Notice(
                f"{part.data.name}: Its images are not at hand, so this report leaves out the "
                f"replays{lacking}. {info.missing_images}"
            )


def _means(parts: Sequence[Headline]) -> Iterator[Block]:
    if own := [part for part in parts if is_own(part.data)]:
        yield "Means over all complete trials of the sessions that count, with 95% intervals in brackets."
        yield complete_table(own)
        yield (
            "The next table counts usable trials only. That flatters whichever source or condition has more "
            "failures."
        )
    else:
        yield "Means over the counted trials, with 95% intervals in brackets."
    yield efficiency_table(parts)
    if shows_paper(parts):
        yield paper.AREA_NOTE
    yield from filter(None, map(untimed_note, parts))


def _results(analysis: Analysis, family: Sequence[Measures], parts: Sequence[Headline]) -> Iterator[Block]:
    yield from _means(parts)
    if drawn := [part for part in map(_as_drawn, family, parts) if part.trials]:
        yield from _figures(drawn)
    if len(filled := [part for part in family if part.trials]) > 1:
        table = analysis.map_comparisons
        yield _comparison(table[table["reference"] == filled[0].data.name])


def _as_drawn(measures: Measures, part: Headline) -> Measures:
    """Without its wrong answers, every condition's curve would rise towards 100%."""
    if not _is_condition(data := part.data):
        return measures
    return Measures(data.select(data.trials["trial"].isin(part.complete["trial"])), usable_only=False)


def _is_condition(data: Dataset) -> bool:
    return is_own(data) and bool(data.condition)


def _figures(filled: Sequence[Measures]) -> Iterator[Block]:
    name, only = filled[0].data.set.name, ""
    if any(_is_condition(part.data) for part in filled):
        only = " Conditions count all complete trials, right or wrong."
    if any(part.usable_only for part in filled):
        only += f" {'Other people' if only else 'People'}'s figures count usable trials only."
    yield Chart(
        f"{name}-by-episode", plots.by_episode(filled), f"Means by episode. Bands are 95% intervals.{only}"
    )
    yield Chart(
        f"{name}-by-class",
        plots.by_class(filled),
        f"Means up to the episode of recognition, for each true class. Lines are 95% intervals.{only}",
    )
    fixed = " Episode 1 is left out, as its glimpse was fixed in at least one source."
    yield Chart(
        f"{name}-click-maps",
        mosaics.side_by_side(filled),
        f"Clicks on each class, smoothed by a Gaussian of σ = {SMOOTHING_CELLS:g} cell. Grey marks a map "
        f"with no clicks.{fixed * any(part.sample.first_free_episode > 1 for part in filled)}{only}",
    )


def _comparison(table: pd.DataFrame) -> Section:
    def wide(rows: pd.DataFrame) -> dict[str, str]:
        return {METRICS[row["metric"]]: interval(row) for row in rows.to_dict("records")}

    reference, means, by_class = table["reference"].iloc[0], [], []
    for (source, label), rows in table.groupby(["source", "label"], sort=False):
        if label == ALL_CLASSES:
            yardsticks = {
                "equal_class_blind": f"Class-blind, with as many clicks as {source}",
                "class_blind": "Class-blind",
                "ceiling": "Split-half ceiling",
            }
            means.append({"Source": source, **wide(rows)})
            means += [
                {
                    "Source": title,
                    **dict(zip(rows["metric"].map(METRICS), rows[name].map(number), strict=True)),
                }
                for name, title in yardsticks.items()
            ]
        else:
            by_class.append({"Source": source, "Class": label, **wide(rows)})
    introduction = (
        f"How well each source's click maps predict those of {reference}, averaged over the classes. Lower "
        "is closer for KL divergence, and higher for the rest. Maps are smoothed by a Gaussian of σ = "
        f"{SMOOTHING_CELLS:g} cell and mixed with {UNIFORM_SHARE:.0%} of a uniform map. The ceiling is the "
        f"same metric between two random halves of {reference}. A half has fewer clicks than the whole, so "
        f"a source can pass it. A class-blind map has the clicks of {reference} on the other classes."
    )
    shown = pd.DataFrame(means).drop_duplicates(keep="last")
    return Section("Click maps compared", [introduction, shown, Folded("By class", pd.DataFrame(by_class))])


def _rules(parts: Sequence[Headline]) -> Iterator[Block]:
    settings = [_settings(part) for part in parts]
    table = pd.DataFrame(settings).T
    table.columns = pd.Index([part.data.name for part in parts])
    differs = table.nunique(axis=1) > 1
    table.insert(0, "Setting", table.index, allow_duplicates=True)
    if differs.any():
        yield "The sources differ in these respects, each of which may move their figures."
        yield table[differs]
    elif len(parts) > 1:
        yield "The sources ran under the same rules."
    yield Folded("What they have in common", table[~differs]) if len(parts) > 1 else table


def _settings(part: Headline) -> dict[str, str]:
    data, info = part.data, part.data.set
    rules = {
        name: f"{value:g}" if isinstance(value, float) else str(value)
        for name, value in asdict(data.rules).items()
    }
    row, col = rules.pop("first_row"), rules.pop("first_col")
    if data.rules.first_glimpse == "fixed":
        rules["first_glimpse"] = f"fixed at row {row}, column {col}"
    if data.kind == "published":
        rules |= dict.fromkeys(_NOT_PUBLISHED, "not known")
    size = "full-size pictures" if info.is_picture else f"{info.rows} rows × {info.cols} columns"
    selection = info.stimulus_set.provenance.rule if info.stimulus_set else ""
    return {
        "kind of data": data.kind,
        "stimulus set": f"{info.name}: {counted(len(info.classes), 'class', 'classes')}, {size}",
        "stimuli": f"{len(data.stimuli()):,}. {selection}",
        "trials counted": "all" if data.kind == "model" else "usable ones",
        **rules,
    }


def _definitions(analysis: Analysis) -> Iterator[Block]:
    with_answer = {part.data.rules.has_right_answer for part in analysis.headlines}
    if True in with_answer:
        yield (
            "Accuracy is the share of complete trials whose last choice is exactly the true class. Samples "
            "to recognise is the first episode from which the choice is exactly the true class through to "
            "the end; a trial that never settles counts as the full number of episodes. Seconds is the sum "
            "of the click-to-click durations up to that episode. Area is the union of the glimpses up to "
            "it, as a share of the image."
        )
        yield (
            "A usable trial is one that the published files would hold: complete, with the true class in the "
            "last choice, and from a session that was not excluded. "
            "A model's figures count all of its trials."
        )
    if False in with_answer:
        yield (
            "Where there is no right answer, area is the union of all of a trial's glimpses, as a share of "
            "the image. A usable trial is complete, has least_clicks, and is from a session that was not "
            "excluded."
        )
    yield (
        f"Intervals of means are the middle 95% of {RESAMPLES:,} bootstrap resamples of participants, or "
        f"of stimuli where a source has fewer than two known participants. A figure that rests on one "
        "participant or stimulus has no interval."
    )
    if analysis.parts:
        yield (
            f"Measures of click maps by class use {MAP_RESAMPLES} resamples, whose spread is laid around the "
            "value, because resampling makes maps rougher. Split-half figures are means over "
            f"{SPLITS} random splits of the participants, or of the trials where those are unknown."
        )
    yield f"The task and the paper's figures: {paper.CITATION}."
    yield from dict.fromkeys(credit for each in analysis.datasets for credit in each.credits if credit)
