"""Trains and evaluates any model on any source: the calls behind the `model` command."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.measures.bootstrap import mean_interval
from attention_mnist.analysis.measures.comparison import compare_maps
from attention_mnist.analysis.measures.sample import ALL_CLASSES
from attention_mnist.analysis.measures.summary import measure
from attention_mnist.analysis.models.benchmark import Source, benchmark_of
from attention_mnist.analysis.models.registry import Maker, find_model
from attention_mnist.analysis.models.scoring import cross_validate, splits
from attention_mnist.analysis.models.training import ProgressBar, Training, no_progress, published_digits
from attention_mnist.analysis.sources.played import from_progress
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
from attention_mnist.core.task import Observer, RuleError, View, play

OBSERVER_MEASURES = ["samples_to_recognise", "area_seen", "score"]
BOUNDS = ["value", "low", "high"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: str
    source: str
    set: str
    figures: pd.DataFrame  # by measure: `value`, and its 95% interval from `low` to `high`
    people: Dataset | None  # the trials that the model is set against
    played: Dataset | None  # an observer's own trials
    predictions: pd.DataFrame | None  # a predictor's scores, by episode

    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        figures = self.figures.astype(object).where(self.figures.notna(), None)
        counts = {"trials_played": self.played, "source_trials": self.people}
        return {
            "model": self.model,
            "source": self.source,
            "source_kind": self.people.kind if self.people else None,
            "set": self.set,
            **{name: len(each.trials) if each else 0 for name, each in counts.items()},
            **{str(name): value for name, value in figures["value"].items()},
            "intervals": {name: [row["low"], row["high"]] for name, row in figures.iterrows()},
        }


def evaluate(
    model: Any,
    source: Source,
    *,
    held_out: int | None = None,
    seed: int = 0,
    steps: int | None = None,
    progress: ProgressBar = no_progress,
    **choices: Any,
) -> Evaluation:
    """Scores a model as an observer, a predictor or both, and trains what is missing.

    With `held_out`, an observer plays that many random images of each class instead of the stimuli.
    `choices` are those of `benchmark_of`: set_name, protocol, kind and data.
    """
    found, benchmark = find_model(model), benchmark_of(source, **choices)
    if held_out and not found.observes:
        raise UserError(f"Only an observer can play held-out images, and {found.name} is a predictor.")
    training = replace(benchmark.training, seed=seed, steps=steps, progress=progress)
    people = None if held_out else benchmark.people
    trials = benchmark.trials() if found.predicts and (people or not found.observes) else None
    stimulus_set = benchmark.held_out(held_out) if held_out else training.stimulus_set
    make = found.prepare(training).make
    played, predictions, figures = None, None, []
    if found.observes:
        items = stimulus_set.items if held_out else training.evaluated
        played = _play(found.name, make, training, stimulus_set, items)
        figures += _observer_figures(played, people)
    if trials:
        predictions = cross_validate(make, trials, progress)
        figures.append(predictor_figures(predictions))
    name = f"held-out {training.board.name} images" if held_out else benchmark.name
    return Evaluation(found.name, name, training.board.name, pd.concat(figures), people, played, predictions)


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
    found = find_model(model)
    if source is None:
        source = (not found.observes and published_digits(choices.get("data"))) or "mnist"
    benchmark = benchmark_of(source, **choices)
    folds = [] if found.observes else list(splits(benchmark.trials()))
    prepared = found.prepare(replace(benchmark.training, seed=seed, steps=steps, progress=progress))
    files = [prepared.file] if prepared.file else []
    if folds and hasattr(prepared.make(), "weights_file"):
        with progress(f"Fitting {found.name} for each fold") as report:
            for fold, known, _ in folds:
                report(fold, len(folds))
                (predictor := prepared.make()).fit(known)
                files.append(predictor.weights_file(known))
            report(len(folds), len(folds))
    return files


def predictor_figures(predictions: pd.DataFrame) -> pd.DataFrame:
    """Means over episodes, with intervals from resampling stimuli."""
    scores = predictions.drop(columns=["stimulus", "episode", "fold"]).dropna(axis=1, how="all")
    means = [mean_interval(scores[name], predictions["stimulus"]) for name in scores]
    return pd.DataFrame(means, index=scores.columns, columns=BOUNDS)


class _Checked:
    """Turns an answer of the wrong type into a broken rule. Errors inside the model keep their traceback."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def click(self, view: View) -> tuple[int, int]:
        answer = self._observer.click(view)
        try:
            row, col = map(int, answer)
        except (TypeError, ValueError, OverflowError) as error:
            raise RuleError(f"click() must return a row and a column, not {answer!r:.60}.") from error
        return row, col

    def choose(self, view: View) -> list[str]:
        answer = self._observer.choose(view)
        names = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else [answer]
        if not all(isinstance(name, str) for name in names):
            raise RuleError(f"choose() must return names from view.board.classes, not {answer!r:.60}.")
        return list(map(str, names))


def _play(
    name: str, make: Maker, training: Training, stimulus_set: StimulusSet, items: Sequence[Item]
) -> Dataset:
    observer, played = _Checked(make()), []
    with training.progress(f"{name} is playing") as report:
        # A set lists its stimuli class by class, an order that an observer could learn.
        for item in sorted(items, key=lambda item: item.digest):
            try:
                played.append((item, play(observer, training.rules, training.board, item.image)))
            except RuleError as error:
                raise UserError(f"{name} broke a rule of the task: {error}") from error
            report(len(played), len(items))
    return from_progress(name, stimulus_set, training.rules, played)


def _observer_figures(played: Dataset, people: Dataset | None) -> list[pd.DataFrame]:
    """A model's failures all count, unlike people's, whose unusable trials are left out."""
    figures = [measure(played, usable_only=False).overall.loc[OBSERVER_MEASURES, BOUNDS]]
    if people:
        figures.append(measure(people).overall.loc[OBSERVER_MEASURES, BOUNDS].add_prefix("source_", axis=0))
        maps = compare_maps(people, played, usable_only=False).set_index("metric")
        figures.append(maps.loc[maps["label"] == ALL_CLASSES, BOUNDS].add_prefix("map_", axis=0))
    return figures
