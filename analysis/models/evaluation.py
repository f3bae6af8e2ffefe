"""Trains and evaluates any model on any source: the calls behind the `model` command."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.measures.bootstrap import mean_interval
from attention_mnist.analysis.models.benchmark import Benchmark, Source, benchmark_of, benchmarks_of
from attention_mnist.analysis.models.controls import Control, controls_for
from attention_mnist.analysis.models.folds import Folds, folds_for
from attention_mnist.analysis.models.observer_scores import BOUNDS, observer_figures, trial_means
from attention_mnist.analysis.models.playing import (
    Played,
    failure_notes,
    first_items,
    limits_of,
    play_all,
    with_condition,
)
from attention_mnist.analysis.models.registry import Model, find_model
from attention_mnist.analysis.models.scoring import cross_validate
from attention_mnist.analysis.models.training import ProgressBar, no_progress, published_digits
from attention_mnist.core.errors import UserError
from attention_mnist.core.runs import Run
from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: str
    source: str
    set: str
    figures: pd.DataFrame  # by measure: `value`, and its 95% interval from `low` to `high`
    people: Dataset | None  # the trials that the model is set against
    played: Dataset | None  # an observer's own trials
    predictions: pd.DataFrame | None  # a predictor's scores, by episode
    rules: Rules
    condition: str = ""
    notes: Sequence[str] = ()  # what a reader of an observer's figures must know
    failed_trials: int = 0  # of `played`: those in which the observer gave no valid answer
    folds: Folds | None = None  # behind the `predictions`

    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        figures = self.figures.astype(object).where(self.figures.notna(), None)
        counts = {"trials_played": self.played, "source_trials": self.people}
        return {
            "model": self.model,
            "source": self.source,
            "source_kind": self.people.kind if self.people else None,
            "set": self.set,
            "condition": self.condition or None,
            "notes": [*self.notes, *(self.folds.notes if self.folds else ())],
            "folds_keep_apart": self.folds and self.folds.apart,
            "failed_trials": self.failed_trials,
            **{name: len(each.trials) if each else 0 for name, each in counts.items()},
            **{str(name): value for name, value in figures["value"].items()},
            "intervals": {name: [row["low"], row["high"]] for name, row in figures.iterrows()},
        }


def evaluate(
    model: Any,
    source: Source,
    *,
    arguments: Mapping[str, Any] | None = None,
    run: Run | None = None,
    held_out: int | None = None,
    seed: int = 0,
    steps: int | None = None,
    progress: ProgressBar = no_progress,
    **choices: Any,
) -> Evaluation:
    """Scores a model as an observer, a predictor or both, and trains what is missing.

    With `held_out`, an observer plays that many random images of each class instead of the stimuli.
    `choices` are those of `benchmarks_of`: set_name, protocol, condition, kind and data.
    """
    found, benchmark = find_model(model, arguments), benchmark_of(source, **choices)
    return _evaluate_all(found, [benchmark], held_out, run, seed=seed, steps=steps, progress=progress)[0]


def evaluate_conditions(
    model: Any,
    source: Source,
    *,
    arguments: Mapping[str, Any] | None = None,
    run: Run | None = None,
    held_out: int | None = None,
    seed: int = 0,
    steps: int | None = None,
    progress: ProgressBar = no_progress,
    **choices: Any,
) -> list[Evaluation]:
    """`evaluate` for each condition and set of an experiment. Any other source gives one evaluation."""
    found, benchmarks = find_model(model, arguments), benchmarks_of(source, **choices)
    benchmarks = _fitting(found, benchmarks)
    return _evaluate_all(found, benchmarks, held_out, run, seed=seed, steps=steps, progress=progress)


def train(
    model: Any,
    source: Source | None = None,
    *,
    seed: int = 0,
    steps: int | None = None,
    progress: ProgressBar = no_progress,
    **choices: Any,
) -> list[Path]:
    """Does the training that `evaluate` would, and gives the cache's files. By default for the digits."""
    found, files = find_model(model), []
    if source is None:
        source = (not found.observes and published_digits(choices.get("data"))) or "mnist"
    for benchmark in _fitting(found, benchmarks_of(source, **choices)):
        folds = [] if found.observes else folds_for(benchmark.trials()).splits
        prepared = found.prepare(replace(benchmark.training, seed=seed, steps=steps, progress=progress))
        files += [prepared.file] if prepared.file else []
        files += prepared.imitation.train() if prepared.imitation else []
        if folds and hasattr(prepared.make(), "weights_file"):
            with progress(f"Fitting {found.name} for each fold") as report:
                for fold, (known, _) in enumerate(folds):
                    report(fold, len(folds))
                    (predictor := prepared.make()).fit(known)
                    files.append(predictor.weights_file(known))
                report(len(folds), len(folds))
    return list(dict.fromkeys(files))


def predictor_figures(predictions: pd.DataFrame) -> pd.DataFrame:
    """Means over episodes, with intervals from resampling stimuli."""
    scores = predictions.drop(columns=["stimulus", "episode", "fold"]).dropna(axis=1, how="all")
    means = [mean_interval(scores[name], predictions["stimulus"]) for name in scores]
    return pd.DataFrame(means, index=scores.columns, columns=BOUNDS)


def _fitting(model: Model, benchmarks: list[Benchmark]) -> list[Benchmark]:
    """Any refusal comes before the first training. A predictor skips conditions that nobody has done."""
    for each in benchmarks:
        model.require_fit(each.training)
    return [each for each in benchmarks if model.observes or each.people] or benchmarks


def _evaluate_all(
    model: Model, benchmarks: list[Benchmark], held_out: int | None, run: Run | None, **options: Any
) -> list[Evaluation]:
    run = run or Run()
    evaluations = [_evaluate(model, each, held_out, run, **options) for each in benchmarks]
    run.end()
    return evaluations


def _evaluate(
    model: Model, benchmark: Benchmark, held_out: int | None, run: Run, **options: Any
) -> Evaluation:
    if held_out and not model.observes:
        raise UserError(f"Only an observer can play held-out images, and {model.name} is a predictor.")
    if run.limit and not model.observes:
        raise UserError(f"--limit is for an observer's trials, and {model.name} is a predictor.")
    model.require_fit(training := replace(benchmark.training, **options))
    stimulus_set = benchmark.held_out(held_out) if held_out else training.stimulus_set
    items: Sequence[Item] = stimulus_set.items if held_out else training.evaluated
    if run.limit:
        benchmark = benchmark.narrowed_to(items := first_items(items, run.limit))
    people = None if held_out else benchmark.people
    has_folds = people and people.has_cell_measures and people.trials["stimulus"].nunique() > 1
    folds = folds_for(benchmark.trials()) if model.predicts and (has_folds or not model.observes) else None
    prepared = model.prepare(training)
    failures: list[str] = []
    figures: list[pd.DataFrame] = []
    played, predictions, notes = None, None, []
    if model.observes:
        play = partial(play_all, model, prepared, training, stimulus_set, run=run)
        played, failures = play(items)
        played = with_condition(played, benchmark.levels, benchmark.factors)
        figures += observer_figures(played, people)
        notes = limits_of(model, prepared, training.rules) + failure_notes(model, failures, len(items))
        notes += [note for note in played.notes if prepared.imitation and note != KIND_NOTES["model"]]
        notes += [] if held_out else benchmark.caveats(failures_count=not prepared.imitation)
        more_figures, more_notes = _controlled(model, play, controls_for(items, people, training), run)
        figures, notes = figures + more_figures, notes + more_notes
    if folds:
        predictions = cross_validate(prepared.make, folds, training.progress)
        figures.append(predictor_figures(predictions))
    name = benchmark.name
    if held_out:
        name = ", ".join(filter(None, [f"held-out {training.board.name} images", benchmark.condition]))
    table = pd.concat(figures)
    return Evaluation(
        model.name,
        name,
        training.board.name,
        table,
        people,
        played,
        predictions,
        training.rules,
        benchmark.condition,
        notes,
        len(failures),
        folds,
    )


def _controlled(
    model: Model, play: Callable[..., Played], controls: Sequence[Control], run: Run
) -> tuple[list[pd.DataFrame], list[str]]:
    """Figures and notes. Each answer of a model that talks may cost money, so it plays these on request."""
    if controls and model.talks and run.controls is None:
        trials = counted(sum(len(each.items) for each in controls), "more trial")
        return [], [f"--controls would also have {model.name} read glimpses chosen for it, in {trials}."]
    figures, notes = [], []
    for each in controls if run.controls is not False else ():
        played, failures = play(each.items, glimpses=each.glimpses, doing=each.doing)
        figures.append(trial_means(played).add_prefix(f"{each.name}_", axis=0))
        notes += [f"In {each.doing}, {note}" for note in failure_notes(model, failures, len(each.items))]
    return figures, notes
