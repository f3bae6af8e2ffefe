"""Scores a predictor on people's trials, cross-validated by stimulus."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from attention_mnist.analysis.measures.counts import count_by
from attention_mnist.analysis.measures.maps import Floats, density
from attention_mnist.analysis.models.partitions import folds_of
from attention_mnist.analysis.models.predictor import LearnsFromPeople, PersonsTrial, Step
from attention_mnist.analysis.models.training import ProgressBar, no_progress
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Board, Choice, View

SIGMAS_CELLS = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0)
CELLS_AT_ONCE = 400_000  # trials × cells


def splits(trials: Sequence[PersonsTrial]) -> Iterator[tuple[int, list[PersonsTrial], list[PersonsTrial]]]:
    """Each fold's number, the trials to learn from and the trials to score."""
    fold_of = folds_of(trial.item for trial in trials)
    for fold in sorted(set(fold_of.values())):
        inside = [fold_of[trial.item.name] == fold for trial in trials]
        yield (
            fold,
            [trial for trial, scored in zip(trials, inside, strict=True) if not scored],
            [trial for trial, scored in zip(trials, inside, strict=True) if scored],
        )


def cross_validate(
    make: Callable[[], Any], trials: Sequence[PersonsTrial], progress: ProgressBar = no_progress
) -> pd.DataFrame:
    """A row for each episode: its stimulus, fold and number, and each score that applies."""
    tables, folds, board = [], list(splits(trials)), trials[0].board
    size = max(CELLS_AT_ONCE // (board.rows * board.cols), 1)
    with progress("Predicting people") as report:
        for fold, known, scored in folds:
            report(fold, len(folds))
            predictor = make()
            if isinstance(predictor, LearnsFromPeople):
                predictor.fit(known)
            bias = centre_bias(known)
            for start in range(0, len(scored), size):
                tables.append(_score(predictor, scored[start : start + size], bias).assign(fold=fold))
        report(len(folds), len(folds))
    return pd.concat(tables, ignore_index=True)


def centre_bias(trials: Sequence[PersonsTrial]) -> Floats:
    """The smoothed histogram of clicks from episode 2 on, at the width that best carries across stimuli."""
    board = trials[0].board
    half_of = {name: at % 2 for at, name in enumerate(sorted({trial.item.name for trial in trials}))}
    clicks = [(half_of[trial.item.name], *cell) for trial in trials for cell in trial.progress.clicks[1:]]
    if not clicks:  # every trial ended after one episode
        return np.full((board.rows, board.cols), 1 / (board.rows * board.cols))
    halves = count_by(*np.reshape(clicks, (-1, 3)).T, shape=(2, board.rows, board.cols))
    sigma = max(SIGMAS_CELLS[::-1], key=lambda sigma: (halves[::-1] * np.log(density(halves, sigma))).sum())
    return density(halves.sum(axis=0), sigma)


def likeliest_sets(probabilities: Floats) -> np.ndarray:
    """The classes that are more likely in the choice than not, and always the likeliest."""
    likeliest = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1, keepdims=True)
    return np.asarray((probabilities > 0.5) | likeliest)


def jaccard(first: np.ndarray, second: np.ndarray) -> Floats:
    return np.asarray((first & second).sum(axis=1) / (first | second).sum(axis=1))


def _score(predictor: Any, trials: Sequence[PersonsTrial], bias: Floats) -> pd.DataFrame:
    board = trials[0].board
    episodes = [(trial.item.name, at + 1) for trial in trials for at in range(len(trial.progress.choices))]
    table = pd.DataFrame(episodes, columns=["stimulus", "episode"])
    later = (table["episode"] > 1).to_numpy()
    if hasattr(predictor, "class_probabilities"):
        chosen = _members(board, [choice for trial in trials for choice in trial.progress.choices])
        for column, told in (("choice_jaccard", False), ("choice_jaccard_given_choices", True)):
            views = [step.view for trial in trials for step in trial.choices(with_earlier_choices=told)]
            answers = _ask(predictor, "class_probabilities", views, (len(board.classes),), most=1 + 1e-6)
            table[column] = jaccard(likeliest_sets(answers), chosen)
        table["later_jaccard_given_choices"] = table["choice_jaccard_given_choices"].where(later)
        table["later_jaccard_of_repeating"] = np.where(
            later, jaccard(np.roll(chosen, 1, axis=0), chosen), np.nan
        )
        table["later_jaccard_gain"] = (
            table["later_jaccard_given_choices"] - table["later_jaccard_of_repeating"]
        )
    if hasattr(predictor, "click_probabilities") and later.any():
        steps = [step for trial in trials for step in trial.clicks()]
        usual = np.log2([bias[step.click] for step in steps])
        table.loc[later, "click_gain_bits"] = _log_chances(predictor, steps) - usual
        table.loc[later, "centre_bias_bits"] = usual + np.log2(bias.size)
    return table


def _members(board: Board, choices: Sequence[Choice]) -> np.ndarray:
    return np.array([[name in choice for name in board.classes] for choice in choices])


def _log_chances(predictor: Any, steps: Sequence[Step]) -> Floats:
    """Each map is scaled to sum to 1 first, so that larger numbers earn nothing."""
    maps = _ask(predictor, "click_probabilities", [step.view for step in steps], steps[0].view.canvas.shape)
    under_click = np.array([each[step.click] for each, step in zip(maps, steps, strict=True)])
    if not under_click.all():
        raise UserError(
            f"{type(predictor).__name__}.click_probabilities gave 0 to a cell that a person clicked, which "
            "scores minus infinity. Mix a little of the uniform map into its answer."
        )
    return np.asarray(np.log2(under_click) - np.log2(maps.sum(axis=(1, 2))))


def _ask(
    predictor: Any, method: str, views: Sequence[View], shape: tuple[int, ...], most: float = np.inf
) -> Floats:
    name = f"{type(predictor).__name__}.{method}"
    if at_once := getattr(predictor, f"{method}_of_many", None):
        given = list(at_once(views))
    else:
        # A copy each, because a predictor may fill the same array again.
        given = [copy(getattr(predictor, method)(view)) for view in views]
    try:
        answers = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must return an array of numbers with shape {shape}: {error}") from error
    if answers.shape != (len(views), *shape):
        raise UserError(f"{name} must return an array with shape {shape}, not {answers.shape[1:]}.")
    if (wrong := answers[~(np.isfinite(answers) & (answers >= 0) & (answers <= most))]).size:
        raise UserError(f"{name} returned {wrong[0]:g}, which is not a probability.")
    return answers
