"""An evaluation as people read it, in the terminal and in the report."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from attention_mnist.analysis.dataset import KIND_NOTES, SHORT_TRIALS_NOTE
from attention_mnist.analysis.measures.maps import METRICS
from attention_mnist.analysis.models.evaluation import OBSERVER_MEASURES, Evaluation
from attention_mnist.analysis.wording import FORMATS, TITLES, UNKNOWN, interval
from attention_mnist.core.wording import counted

PAPERS_RAM = {
    "mnist": (3.7, 0.089),
    "emnist-upper": (8.5, 0.210),
    "emnist-lower": (7.6, 0.187),
}  # samples, area
MAP_TITLES = {f"map_{name}": title for name, title in METRICS.items()}
PREDICTOR_TITLES = {
    "choice_jaccard": "Chosen set from patches and locations (Jaccard)",
    "choice_jaccard_given_choices": "Chosen set, also given earlier choices",
    "later_jaccard_given_choices": "The same from episode 2 on",
    "later_jaccard_of_repeating": "Repeating the last choice, from episode 2 on",
    "later_jaccard_gain": "Gain over repeating the last choice",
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


def terminal_lines(evaluation: Evaluation) -> Iterator[str]:
    def lines(titles: dict[str, str], width: int) -> Iterator[str]:
        known = [name for name in titles if name in evaluation.figures.index]
        return (f"  {titles[name]:<{width}}{figure(evaluation, name)}" for name in known)

    model, people = evaluation.model, evaluation.people
    if evaluation.played:
        trials = counted(len(evaluation.played.trials), "trial")
        yield f"{model} as an observer: {trials} on {evaluation.source}"
        for name in OBSERVER_MEASURES:
            theirs = f"{_who(evaluation)}: {figure(evaluation, f'source_{name}')}" if people else ""
            yield f"  {TITLES[name]:<22}{figure(evaluation, name):<26}{theirs}".rstrip()
        if people:
            yield f"Its click maps against those of {evaluation.source}, mean over classes"
            yield from lines(MAP_TITLES, 40)
    if people and evaluation.predictions is not None:
        yield f"{model} as a predictor: {counted(len(people.trials), 'usable trial')} of {evaluation.source}"
        yield from lines(PREDICTOR_TITLES, 50)
    yield "In brackets: 95% intervals."
    if people and people.kind in KIND_NOTES:
        yield f"{people.name}: {KIND_NOTES[people.kind]}"
    if people and SHORT_TRIALS_NOTE in people.notes:
        yield f"{people.name}: {SHORT_TRIALS_NOTE}"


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
            "The curves, click maps and map metrics above show each observer.",
        ]
    if predictors:
        columns = {each.model: [figure(each, name) for name in PREDICTOR_TITLES] for each in predictors}
        blocks.append(pd.DataFrame({"Predicting people": list(PREDICTOR_TITLES.values()), **columns}))
    datasets = [*people.values(), *(each.played for each in evaluations if each.played)]
    write_report(datasets, path, sections=[Section("People against models", blocks)])


def _observer_table(observers: Sequence[Evaluation]) -> pd.DataFrame:
    rows = [
        (f"{each.source} ({_who(each)})", *(figure(each, f"source_{name}") for name in OBSERVER_MEASURES))
        for each in observers
        if each.people
    ]
    rows += [(each.model, *(figure(each, name) for name in OBSERVER_MEASURES)) for each in observers]
    for name in PAPERS_RAM.keys() & {each.set for each in observers}:
        samples, area = PAPERS_RAM[name]
        rows.append((f"The paper's RAM on its {name} images", f"{samples}", f"{area:.1%}", UNKNOWN))
    columns = ["Doing the task", *(TITLES[name] for name in OBSERVER_MEASURES)]
    return pd.DataFrame(list(dict.fromkeys(rows)), columns=columns)


def _who(evaluation: Evaluation) -> str:
    kind = evaluation.people.kind if evaluation.people else ""
    return f"{kind} data" if kind in KIND_NOTES else "people"
