"""Scores a predictor on people's trials, cross-validated by stimulus and by participant."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from attention_mnist.analysis.measures.counts import count_by
from attention_mnist.analysis.measures.maps import Floats, density
from attention_mnist.analysis.models.chosen_sets import Repeating, from_class_probabilities, members
from attention_mnist.analysis.models.folds import Folds
from attention_mnist.analysis.models.predictor import LearnsFromPeople, PersonsTrial, Step
from attention_mnist.analysis.models.training import ProgressBar, no_progress
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import View

SIGMAS_CELLS = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0)
CELLS_AT_ONCE = 400_000  # views × cells
HEDGE = 0.05  # the baseline's share where only classes have probabilities, which may be 0 or 1
ROUNDING = 1e-6


def cross_validate(
    make: Callable[[], Any], folds: Folds, progress: ProgressBar = no_progress
) -> pd.DataFrame:
    """A row for each episode: its stimulus, fold and number, and each score that applies."""
    tables = []
    with progress("Predicting people") as report:
        for fold, (known, scored) in enumerate(folds.splits):
            report(fold, len(folds.splits))
            predictor = make()
            if isinstance(predictor, LearnsFromPeople):
                predictor.fit(known)
            tables.append(_score(predictor, scored, centre_bias(known), Repeating(known)).assign(fold=fold))
        report(len(folds.splits), len(folds.splits))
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


def _score(
    predictor: Any, trials: Sequence[PersonsTrial], bias: Floats, repeating: Repeating
) -> pd.DataFrame:
    """Asks in the order of time, so that no view shows a step that the predictor has yet to predict."""
    tables = []
    for done, at in _by_episode(trials):
        some = [trials[each] for each in at]
        scores = _click_scores(predictor, [trial.click(done) for trial in some], bias) if done else {}
        scores = _choice_scores(predictor, some, done, repeating) | scores
        stimuli = [trial.item.name for trial in some]
        tables.append(pd.DataFrame({"stimulus": stimuli, "episode": done + 1, **scores}, index=at))
    return pd.concat(tables).sort_index(kind="stable")


def _by_episode(trials: Sequence[PersonsTrial]) -> Iterator[tuple[int, list[int]]]:
    """The number of episodes done, and the places of some trials that go on from there."""
    size = max(CELLS_AT_ONCE // trials[0].item.image.size, 1)
    for done in range(max(len(trial.progress.choices) for trial in trials)):
        going_on = [at for at, trial in enumerate(trials) if len(trial.progress.choices) > done]
        yield from ((done, going_on[start : start + size]) for start in range(0, len(going_on), size))


def _choice_scores(
    predictor: Any, trials: Sequence[PersonsTrial], done: int, repeating: Repeating
) -> dict[str, Floats]:
    board, scores = trials[0].board, {}
    chosen = members(board, (trial.progress.choices[done] for trial in trials))
    if has_classes := hasattr(predictor, "class_probabilities"):
        for column, told in (("choice_jaccard", False), ("choice_jaccard_given_choices", True)):
            views = [trial.choice(done, with_earlier_choices=told).view for trial in trials]
            answers = _ask(predictor, "class_probabilities", views, (len(board.classes),), most=1 + ROUNDING)
            scores[column] = jaccard(likeliest_sets(answers), chosen)
    has_sets = hasattr(predictor, "choice_probabilities")
    if not (done and (has_classes or has_sets)):
        return scores
    last = members(board, (trial.progress.choices[done - 1] for trial in trials))
    if has_classes:
        scores["later_jaccard_given_choices"] = scores["choice_jaccard_given_choices"]
        scores["later_jaccard_of_repeating"] = jaccard(last, chosen)
        scores["later_jaccard_gain"] = scores["choice_jaccard_given_choices"] - jaccard(last, chosen)
    if has_sets:
        stated, unstated = _stated_chances(predictor, [trial.choice(done) for trial in trials])
    else:
        stated, unstated = (1 - HEDGE) * from_class_probabilities(answers, chosen), np.array(HEDGE)
    # Each baseline spreads the rest for its own measure, so that stating nothing gains nothing.
    baselines = {
        "choice_gain_bits": repeating.else_any,
        "choice_gain_over_sizes_bits": repeating.else_by_size,
    }
    return scores | {
        name: np.log2(stated / each(last, chosen) + unstated) for name, each in baselines.items()
    }


def _stated_chances(predictor: Any, steps: Sequence[Step]) -> tuple[Floats, Floats]:
    """What the predictor states for each chosen set, and how much it leaves unstated."""
    name, classes = f"{type(predictor).__name__}.choice_probabilities", set(steps[0].view.board.classes)
    answers, chances = _answers(predictor, "choice_probabilities", [step.view for step in steps]), []
    for answer, step in zip(answers, steps, strict=True):
        stated, chosen = _read_sets(name, answer, classes), set(step.choice or ())
        if (total := sum(chance for _, chance in stated)) > 1 + ROUNDING:
            raise UserError(
                f"{name} returned probabilities that add up to {total:.7g}, which is more than 1."
            )
        own = sum(chance for names, chance in stated if names == chosen)
        chances.append((own / max(total, 1), max(1 - total, 0)))
    if not all(map(any, chances)):
        raise UserError(
            f"{name} gave 0 to a set that a person chose, which scores minus infinity. "
            "Let its probabilities add up to a little less than 1."
        )
    of_chosen, unstated = np.transpose(chances)
    return of_chosen, unstated


def _read_sets(name: str, answer: Mapping[Any, Any], classes: set[str]) -> list[tuple[set[str], float]]:
    try:
        stated = [({key} if isinstance(key, str) else set(key), float(each)) for key, each in answer.items()]
    except (AttributeError, TypeError, ValueError) as error:
        raise UserError(
            f"{name} must return a dict from tuples of class names to numbers: {error}"
        ) from error
    for names, chance in stated:
        if not (names and names <= classes):
            raise UserError(f"{name} returned {tuple(names)}, which is not a set of this board's classes.")
        if not chance >= 0:
            raise UserError(f"{name} returned {chance:g}, which is not a probability.")
    return stated


def _click_scores(predictor: Any, steps: Sequence[Step], bias: Floats) -> dict[str, Floats]:
    if not hasattr(predictor, "click_probabilities"):
        return {}
    usual = np.log2([bias[step.click] for step in steps])
    return {
        "click_gain_bits": _log_chances(predictor, steps) - usual,
        "centre_bias_bits": usual + np.log2(bias.size),
    }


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
    given = _answers(predictor, method, views)
    try:
        answers = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must return an array of numbers with shape {shape}: {error}") from error
    if answers.shape != (len(views), *shape):
        raise UserError(f"{name} must return an array with shape {shape}, not {answers.shape[1:]}.")
    if (wrong := answers[~(np.isfinite(answers) & (answers >= 0) & (answers <= most))]).size:
        raise UserError(f"{name} returned {wrong[0]:g}, which is not a probability.")
    return answers


def _answers(predictor: Any, method: str, views: Sequence[View]) -> list[Any]:
    if at_once := getattr(predictor, f"{method}_of_many", None):
        given = list(at_once(views))
        if len(given) != len(views):
            raise UserError(
                f"{type(predictor).__name__}.{method}_of_many must give one answer for each view."
            )
        return given
    # A copy each, because a predictor may fill the same array again.
    return [copy(getattr(predictor, method)(view)) for view in views]
