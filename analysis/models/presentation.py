"""An evaluation as people read it, in the terminal and in the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from attention_mnist.analysis import wording
from attention_mnist.analysis.dataset import KIND_NOTES, SHORT_TRIALS_NOTE
from attention_mnist.analysis.measures.maps import METRICS
from attention_mnist.analysis.models.benchmark import PUBLISHED_RULES
from attention_mnist.analysis.models.evaluation import OBSERVER_MEASURES, Evaluation
from attention_mnist.analysis.wording import UNKNOWN, interval
from attention_mnist.core.wording import counted

PAPERS_RAM = {
    "mnist": (3.7, 0.089),
    "emnist-upper": (8.5, 0.210),
    "emnist-lower": (7.6, 0.187),
}  # samples, area
TITLES = wording.TITLES | {"correct": "Accuracy"}
FORMATS = wording.FORMATS | {"correct": ".1%"}
MAP_TITLES = {f"map_{name}": title for name, title in METRICS.items()}
PREDICTOR_TITLES = {
    "choice_jaccard": "Chosen set from patches and locations (Jaccard)",
    "choice_jaccard_given_choices": "Chosen set, also given earlier choices",
    "later_jaccard_given_choices": "The same from episode 2 on",
    "later_jaccard_of_repeating": "Repeating the last choice, from episode 2 on",
    "later_jaccard_gain": "Gain over repeating the last choice",
    "choice_gain_bits": "Chosen set (bits above repeat, else any set)",
    "choice_gain_over_sizes_bits": "The same, if the baseline knows set sizes",
    "click_gain_bits": "Next click (bits above centre bias)",
    "centre_bias_bits": "Centre bias (bits above uniform)",
}
METHOD = (
    "A predictor is scored on stimuli that it was not fitted to. An observer plays each stimulus once, and "
    "its failures count. In brackets: 95% intervals."
)


def figure(evaluation: Evaluation, name: str) -> str:
    if name not in evaluation.figures.index:
        return UNKNOWN
    spec = FORMATS.get(name.removeprefix("source_"), ".3f" if "jaccard" in name else ".2f")
    return interval(evaluation.figures.loc[name], spec)


def summary_of(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    """Ready for JSON. The figures of different conditions are never blended."""
    summaries = [each.summary() for each in evaluations]
    top = summaries[0] if len(summaries) == 1 else {"model": evaluations[0].model}
    return top | ({"conditions": summaries} if any(each.condition for each in evaluations) else {})


def terminal_lines(*evaluations: Evaluation) -> Iterator[str]:
    for place, each in enumerate(evaluations):
        yield from [""] * bool(place)
        yield from _figure_lines(each)
    yield "In brackets: 95% intervals."
    for note in (*KIND_NOTES.values(), SHORT_TRIALS_NOTE):
        names = [each.people.name for each in evaluations if each.people and note in each.people.notes]
        yield from [f"{names[0]}: {note}"] if len(names) == 1 else [note] if names else []


def _figure_lines(evaluation: Evaluation) -> Iterator[str]:
    def lines(titles: dict[str, str], width: int) -> list[str]:
        known = [name for name in titles if name in evaluation.figures.index]
        return [f"  {titles[name]:<{width}}{figure(evaluation, name)}" for name in known]

    model, people = evaluation.model, evaluation.people
    if evaluation.played:
        trials = counted(len(evaluation.played.trials), "trial")
        yield f"{model} as an observer: {trials} on {evaluation.source}"
        for name in filter(evaluation.figures.index.__contains__, OBSERVER_MEASURES):
            theirs = f"{_who(evaluation)}: {figure(evaluation, f'source_{name}')}" if people else ""
            yield f"  {TITLES[name]:<22}{figure(evaluation, name):<26}{theirs}".rstrip()
        yield from (f"  {note}" for note in evaluation.notes)
        if maps := lines(MAP_TITLES, 40):
            yield f"Its click maps against those of {evaluation.source}, mean over classes"
            yield from maps
    if people and evaluation.predictions is not None:
        trials = counted(len(people.trials), "complete trial" if people.factors else "usable trial")
        yield f"{model} as a predictor: {trials} of {evaluation.source}"
        yield from lines(PREDICTOR_TITLES, 50)
        yield from (f"  {note}" for note in _fold_notes(evaluation))


def write_model_report(evaluations: Sequence[Evaluation], path: str | Path) -> None:
    """The analysis report on people and the observers side by side, with a section for the models' scores."""
    from attention_mnist.analysis.report.blocks import Block, Section
    from attention_mnist.analysis.report.page import write_report

    people = {each.people.name: each.people for each in evaluations if each.people}
    observers = [each for each in evaluations if each.played]
    predictors = [each for each in evaluations if each.predictions is not None]
    blocks: list[Block] = [METHOD]
    if observers:
        blocks += [
            _observer_table(observers),
            *dict.fromkeys(note for each in observers for note in each.notes),
            "The curves, click maps and map metrics above show each observer.",
        ]
    if predictors:
        columns = {_title(each): [figure(each, name) for name in PREDICTOR_TITLES] for each in predictors}
        blocks.append(pd.DataFrame({"Predicting people": list(PREDICTOR_TITLES.values()), **columns}))
        blocks += dict.fromkeys(note for each in predictors for note in _fold_notes(each))
    datasets = [*people.values(), *(each.played for each in evaluations if each.played)]
    write_report(datasets, path, sections=[Section("People against models", blocks)])


def _observer_table(observers: Sequence[Evaluation]) -> pd.DataFrame:
    rows = [
        (f"{each.source} ({_who(each)})", *(figure(each, f"source_{name}") for name in OBSERVER_MEASURES))
        for each in observers
        if each.people
    ]
    rows += [(_title(each), *(figure(each, name) for name in OBSERVER_MEASURES)) for each in observers]
    for name in PAPERS_RAM.keys() & {
        each.set for each in observers if replace(each.rules, first_glimpse="fixed") == PUBLISHED_RULES
    }:
        samples, area = PAPERS_RAM[name]
        rows.append((f"The paper's RAM on its {name} images", f"{samples}", f"{area:.1%}", UNKNOWN, UNKNOWN))
    columns = ["Doing the task", *(TITLES[name] for name in OBSERVER_MEASURES)]
    return pd.DataFrame(list(dict.fromkeys(rows)), columns=columns)


def _fold_notes(evaluation: Evaluation) -> list[str]:
    return evaluation.folds.notes if evaluation.folds else []


def _title(evaluation: Evaluation) -> str:
    return f"{evaluation.model} on {evaluation.source}" if evaluation.condition else evaluation.model


def _who(evaluation: Evaluation) -> str:
    kind = evaluation.people.kind if evaluation.people else ""
    return f"{kind} data" if kind in KIND_NOTES else "people"
