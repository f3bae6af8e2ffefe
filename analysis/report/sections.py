"""What the report says, section by section."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.measures.bootstrap import RESAMPLES
from attention_mnist.analysis.measures.comparison import SPLITS
from attention_mnist.analysis.measures.maps import METRICS, SMOOTHING_CELLS, UNIFORM_SHARE
from attention_mnist.analysis.measures.sample import ALL_CLASSES, MAP_RESAMPLES
from attention_mnist.analysis.measures.summary import Measures
from attention_mnist.analysis.overview import Analysis
from attention_mnist.analysis.report import mosaics, plots
from attention_mnist.analysis.report.blocks import Block, Chart, Folded, Notice, Section
from attention_mnist.analysis.report.details import details
from attention_mnist.analysis.wording import efficiency_table, in_paper, interval, number, untimed_note

_NOT_PUBLISHED = ("background_strength", "scoring", "extra_class_cost", "feedback")


def report_sections(analysis: Analysis, extra: Sequence[Section]) -> list[Section]:
    extra = [*(section for each in analysis.findings for section in each.sections()), *extra]
    if not analysis.datasets:
        return extra
    return [
        Section("Sources", list(_sources(analysis))),
        *(
            Section(f"Results on {each[0].data.set.name}", list(_results(analysis, each)))
            for each in analysis.families
        ),
        *extra,
        *(Section(f"In detail: {part.data.name}", details(part)) for part in analysis.parts),
        Section("Rules", list(_rules(analysis.parts))),
        Section("Methods and credits", list(_methods(analysis))),
    ]


def _sources(analysis: Analysis) -> Iterator[Block]:
    yield pd.DataFrame(
        {
            "Source": part.data.name,
            "Kind": part.data.kind,
            "Set": part.data.set.name,
            "Trials": f"{len(part.data.trials):,}",
            "Counted": f"{part.trials:,}",
            "Participants": part.sample.trials["participant"].nunique() or "unknown",
            "Resampled by": part.sample.unit,
        }
        for part in analysis.parts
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


def _results(analysis: Analysis, family: Sequence[Measures]) -> Iterator[Block]:
    name, filled = family[0].data.set.name, [part for part in family if part.trials]
    yield "Means over the counted trials, with 95% intervals in brackets."
    yield efficiency_table(family)
    if in_paper(family):
        yield paper.AREA_NOTE
    yield from filter(None, map(untimed_note, filled))
    if not filled:
        return
    yield Chart(f"{name}-by-episode", plots.by_episode(filled), "Means by episode. Bands are 95% intervals.")
    yield Chart(
        f"{name}-by-class",
        plots.by_class(filled),
        "Means up to the episode of recognition, for each true class. Lines are 95% intervals.",
    )
    fixed = " Episode 1 is left out, as its glimpse was fixed in at least one source."
    yield Chart(
        f"{name}-click-maps",
        mosaics.side_by_side(filled),
        f"Clicks on each class, smoothed by a Gaussian of σ = {SMOOTHING_CELLS:g} cell. Grey marks a map "
        f"with no clicks.{fixed * any(part.sample.first_free_episode > 1 for part in filled)}",
    )
    if len(filled) > 1:
        table = analysis.map_comparisons
        yield _comparison(table[table["reference"] == filled[0].data.name])


def _comparison(table: pd.DataFrame) -> Section:
    def wide(rows: pd.DataFrame) -> dict[str, str]:
        return {METRICS[row["metric"]]: interval(row) for row in rows.to_dict("records")}

    reference, means, by_class = table["reference"].iloc[0], [], []
    for (source, label), rows in table.groupby(["source", "label"], sort=False):
        if label == ALL_CLASSES:
            ceiling = {
                METRICS[metric]: number(value) for metric, value in rows[["metric", "ceiling"]].to_numpy()
            }
            means += [{"Source": source, **wide(rows)}, {"Source": "Split-half ceiling", **ceiling}]
        else:
            by_class.append({"Source": source, "Class": label, **wide(rows)})
    introduction = (
        f"How well each source's click maps predict those of {reference}, averaged over the classes. Lower "
        "is closer for KL divergence, and higher for the rest. Maps are smoothed by a Gaussian of σ = "
        f"{SMOOTHING_CELLS:g} cell and mixed with {UNIFORM_SHARE:.0%} of a uniform map. The ceiling is the "
        f"same metric between two random halves of {reference}. A half has fewer clicks than the whole, so "
        "a source can pass it."
    )
    shown = pd.DataFrame(means).drop_duplicates(keep="last")
    return Section("Click maps compared", [introduction, shown, Folded("By class", pd.DataFrame(by_class))])


def _rules(parts: Sequence[Measures]) -> Iterator[Block]:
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


def _settings(part: Measures) -> dict[str, str]:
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
    selection = info.stimulus_set.provenance.rule if info.stimulus_set else ""
    return {
        "kind of data": data.kind,
        "stimulus set": f"{info.name}: {len(info.classes)} classes, {info.rows} rows × {info.cols} columns",
        "stimuli": f"{len(part.responses):,}. {selection}",
        "trials counted": "usable ones" if part.usable_only else "all",
        **rules,
    }


def _methods(analysis: Analysis) -> Iterator[Block]:
    yield (
        "Samples to recognise is the first episode from which the choice is exactly the true class through "
        "to the end; a trial that never settles counts as the full number of episodes. Seconds is the sum "
        "of the click-to-click durations up to that episode. Area is the union of the patches up to it, "
        "over all cells."
    )
    yield (
        "People's figures count usable trials, as the published files do: complete, with the true class in "
        "the last choice, and from a session that was not excluded. A model's figures count all of its "
        "trials."
    )
    yield (
        f"Intervals are the middle 95% of {RESAMPLES:,} bootstrap resamples of participants, or of stimuli "
        f"where a source has fewer than two known participants. Measures of click maps use {MAP_RESAMPLES} "
        "resamples, whose spread is laid around the value, because resampling makes maps rougher. A figure "
        "that rests on one participant or stimulus has no interval. Split-half figures are means over "
        f"{SPLITS} random splits of the participants, or of the trials where those are unknown."
    )
    yield f"The task and the paper's figures: {paper.CITATION}."
    yield from dict.fromkeys(credit for each in analysis.datasets for credit in each.credits if credit)
