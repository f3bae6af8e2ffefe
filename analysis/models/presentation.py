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
from attention_mnist.analysis.models.evaluation import Evaluation
from attention_mnist.analysis.models.observer_scores import OBSERVER_MEASURES
from attention_mnist.analysis.wording import UNKNOWN, interval
from attention_mnist.core.wording import counted

PAPERS_RAM = {
    "mnist": (3.7, 0.089),
    "emnist-upper": (8.5, 0.210),
    "emnist-lower": (7.6, 0.187),
}  # samples, area
SHARES = {
    "correct": "Accuracy",
    "first_glimpse_accuracy": "Right at first glimpse",
    "clicks_after_recognition": "Clicks after recognition",
}
TITLES = wording.TITLES | SHARES
FORMATS = wording.FORMATS | dict.fromkeys(SHARES, ".1%")
MEASURES = list(dict.fromkeys([*OBSERVER_MEASURES, *SHARES]))
# The keys of the next three are how their measures' names begin.
VARIANTS = {
    "random_glimpses_": "With random glimpses",
    "people_glimpses_": "With people's glimpses",
    "matched_": "Matched to people",
}
MAP_PHASES = {"": "Maps of all clicks", "before_": "Maps before recognition"}
BASELINES = {"class_blind_": "Class-blind", "equal_class_blind_": "Class-blind, equal counts"}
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
    "A predictor is scored on stimuli that it was not fitted to. An observer plays every stimulus, and "
    "its failures count. In brackets: 95% intervals."
)
EXPLANATIONS = {  # each is given where its measure is
    "people_glimpses_area_seen": "Random glimpses, and those of one person for each stimulus, show how well "
    "an observer reads when it does not choose where to look.",
    "matched_area_seen": "Matched figures count each stimulus as often as people did it.",
    "map_correlation": "Class-blind maps are people's clicks on the other classes: all of them, or as many "
    "as the observer made. They show what can be scored with no knowledge of the image.",
}


def figure(evaluation: Evaluation, name: str) -> str:
    if name not in evaluation.figures.index:
        return UNKNOWN
    specs = (spec for measure, spec in FORMATS.items() if name.endswith(measure))
    return interval(evaluation.figures.loc[name], next(specs, ".3f" if "jaccard" in name else ".2f"))


def summary_of(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    """Ready for JSON. The figures of different conditions are never blended."""
    summaries = [each.summary() for each in evaluations]
    top = summaries[0] if len(summaries) == 1 else {"model": evaluations[0].model}
    return top | ({"conditions": summaries} if any(each.condition for each in evaluations) else {})


def terminal_lines(*evaluations: Evaluation) -> Iterator[str]:
    for place, each in enumerate(evaluations):
        yield from [""] * bool(place)
        yield from _figure_lines(each)
    yield from wording.wrapped(" ".join([*_explanations(evaluations), "In brackets: 95% intervals."]))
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
        for name in filter(evaluation.figures.index.__contains__, MEASURES):
            theirs = f"{_who(evaluation)}: {figure(evaluation, f'source_{name}')}" if people else ""
            yield f"  {TITLES[name]:<26}{figure(evaluation, name):<26}{theirs}".rstrip()
        yield from (line for note in evaluation.notes for line in wording.wrapped(note, "  "))
        if variants := _having(evaluation, VARIANTS, "area_seen"):
            yield from _columns(evaluation, "", variants, {name: TITLES[name] for name in OBSERVER_MEASURES})
        for when, title in _having(evaluation, MAP_PHASES, "map_correlation").items():
            columns = {when + whose: name for whose, name in ({"": model} | BASELINES).items()}
            yield from _columns(evaluation, title, columns, MAP_TITLES)
    if people and evaluation.predictions is not None:
        trials = counted(len(people.trials), "complete trial")
        yield f"{model} as a predictor: {trials} of {evaluation.source}"
        yield from lines(PREDICTOR_TITLES, 50)
        yield from (f"  {note}" for note in _fold_notes(evaluation))


def _having(evaluation: Evaluation, beginnings: dict[str, str], measure: str) -> dict[str, str]:
    return {each: title for each, title in beginnings.items() if each + measure in evaluation.figures.index}


def _columns(
    evaluation: Evaluation, heading: str, columns: dict[str, str], rows: dict[str, str]
) -> Iterator[str]:
    table = [[heading, *columns.values()]] + [
        [f"  {title}", *(figure(evaluation, beginning + name) for beginning in columns)]
        for name, title in rows.items()
        if any(beginning + name in evaluation.figures.index for beginning in columns)
    ]
    for first, *cells in table:
        yield f"{first:<28}{''.join(f'{cell:<25} ' for cell in cells)}".rstrip()


def _explanations(evaluations: Sequence[Evaluation]) -> list[str]:
    known = {name for each in evaluations for name in each.figures.index}
    return [text for name, text in EXPLANATIONS.items() if name in known]


def write_model_report(evaluations: Sequence[Evaluation], path: str | Path) -> None:
    """The analysis report on people and the observers side by side, with a section for the models' scores."""
    from attention_mnist.analysis.report.blocks import Block, Section
    from attention_mnist.analysis.report.page import write_report

    people = {each.people.name: each.people for each in evaluations if each.people}
    observers = [each for each in evaluations if each.played]
    predictors = [each for each in evaluations if each.predictions is not None]
    blocks: list[Block] = [METHOD]
    if observers:
        notes = dict.fromkeys(note for each in observers for note in each.notes)
        tables = [*_observer_tables(observers), *(_map_table(observers, when) for when in MAP_PHASES)]
        blocks += [*notes, *(each for each in tables if len(each)), *_explanations(observers)]
    if predictors:
        columns = {_title(each): [figure(each, name) for name in PREDICTOR_TITLES] for each in predictors}
        blocks.append(pd.DataFrame({"Predicting people": list(PREDICTOR_TITLES.values()), **columns}))
        blocks += dict.fromkeys(note for each in predictors for note in _fold_notes(each))
    datasets = [*people.values(), *(each.played for each in evaluations if each.played)]
    write_report(datasets, path, sections=[Section("People against models", blocks)])


def _observer_tables(observers: Sequence[Evaluation]) -> list[pd.DataFrame]:
    def row(title: str, each: Evaluation, beginning: str = "") -> tuple[str, ...]:
        return title, *(figure(each, beginning + name) for name in MEASURES)

    rows = [row(f"{each.source} ({_who(each)})", each, "source_") for each in observers if each.people]
    for each in observers:
        variants = _having(each, VARIANTS, "area_seen").items()
        rows.append(row(_title(each), each))
        rows += [row(f"{_title(each)}, {title.lower()}", each, beginning) for beginning, title in variants]
    for name in PAPERS_RAM.keys() & {
        each.set for each in observers if replace(each.rules, first_glimpse="fixed") == PUBLISHED_RULES
    }:
        samples, area = PAPERS_RAM[name]
        rows.append(
            (
                f"The paper's RAM on its {name} images",
                f"{samples}",
                f"{area:.1%}",
                *[UNKNOWN] * (len(MEASURES) - 2),
            )
        )
    columns = ["Doing the task", *(TITLES[name] for name in MEASURES)]
    table = pd.DataFrame(list(dict.fromkeys(rows)), columns=columns)
    rest = table.drop(columns=[TITLES[name] for name in OBSERVER_MEASURES])  # too wide for one table
    return [table.drop(columns=rest.columns[1:]), rest[rest.iloc[:, 1] != UNKNOWN]]


def _map_table(observers: Sequence[Evaluation], when: str) -> pd.DataFrame:
    rows = [
        (title, *(figure(each, when + whose + name) for name in MAP_TITLES))
        for each in observers
        if "map_correlation" in each.figures.index
        for whose, title in ({"": _title(each)} | BASELINES).items()
    ]
    return pd.DataFrame(rows, columns=[MAP_PHASES[when], *MAP_TITLES.values()])


def _fold_notes(evaluation: Evaluation) -> list[str]:
    return evaluation.folds.notes if evaluation.folds else []


def _title(evaluation: Evaluation) -> str:
    return f"{evaluation.model} on {evaluation.source}" if evaluation.condition else evaluation.model


def _who(evaluation: Evaluation) -> str:
    kind = evaluation.people.kind if evaluation.people else ""
    return f"{kind} data" if kind in KIND_NOTES else "people"
