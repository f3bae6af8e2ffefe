"""People's habits: what is learnt from their trials, and the drawing of new steps from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from attention_mnist.analysis.measures.maps import Floats
from attention_mnist.analysis.models.chooser import Chooser, Decisions, fit_chooser
from attention_mnist.analysis.models.decisions import PACE_STEP, PACES, Moment, pace_of, seconds_of
from attention_mnist.analysis.models.exemplars import Exemplars
from attention_mnist.analysis.models.mixture import Indices, Singles
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.training import cached_arrays
from attention_mnist.core.files import replacing
from attention_mnist.core.task import Board, Cell, Choice, Mask, Progress, view_of

EPOCHS = {"sizes": 2, "classes": 4, "paces": 4, "cells": 8}
TRUSTS = np.linspace(-2, 2, 41)
AIM = 1.1  # sharpens the clicks, since each stray one would lead to more
RIVALS = 39  # cells that a click is told from while learning
CELLS_AT_ONCE = 100_000  # views × cells
SCORED_AT_ONCE = 8  # views: with every cell scored, more would not fit the processor's cache


class Examples:
    """The decisions in people's trials. They are worked out once, and each fit takes its part of them."""

    def __init__(
        self,
        trials: Sequence[PersonsTrial],
        pauses_s: Floats,
        exemplars: Exemplars,
        rng: np.random.Generator,
        *,
        by_name: bool,
        report: Callable[[int, int], None],
    ) -> None:
        self.trials, self.by_name, self._rng = trials, by_name, rng
        self._pauses_s, self._exemplars = pauses_s, exemplars
        self._found: dict[str, list[tuple[np.ndarray, ...]]] = defaultdict(list)
        self._rules = replace(trials[0].rules, glimpses="stay", background="none")
        lengths = np.array([len(trial.progress.choices) for trial in trials])
        for done in range(lengths.max()):
            for part in in_parts(np.flatnonzero(lengths > done), trials[0].board):
                self._add_choices(part, done)
            for part in in_parts(np.flatnonzero(lengths > done + 1), trials[0].board):
                self._add_clicks(part, done + 1)
            report(done + 1, lengths.max())
        self.decisions, self.trial_of = {}, {}
        for name in list(self._found):
            self.trial_of[name], *columns = map(np.concatenate, zip(*self._found.pop(name), strict=True))
            self.decisions[name] = Decisions(*columns)

    def _moment(self, part: Indices, clicks: int, choices: int) -> Moment:
        views = []
        for trial in (self.trials[at] for at in part):
            so_far = Progress(trial.progress.clicks[:clicks], trial.progress.choices[:choices])
            views.append(view_of(self._rules, trial.board, trial.item.image, so_far))
        return Moment(views, self._exemplars, self.by_name)

    def _add_choices(self, part: Indices, done: int) -> None:
        moment, classes = self._moment(part, done + 1, done), self.trials[0].board.classes
        context = moment.context(self._pauses_s[part, :done])
        chosen = np.array(
            [[name in self.trials[at].progress.choices[done] for name in classes] for at in part]
        )
        nothing = np.zeros(chosen.shape, dtype=np.float32)
        self._found["sizes"].append((part, context, moment.sizes(), nothing, chosen.sum(axis=1) - 1))
        # One member stands for a choice of several, and the others are not its rivals.
        taken = (chosen + self._rng.random(chosen.shape)).argmax(axis=1)
        offset = nothing - 50 * (chosen & (np.arange(len(classes)) != taken[:, None])).astype(np.float32)
        self._found["classes"].append((part, context, moment.classes(), offset, taken))

    def _add_clicks(self, part: Indices, done: int) -> None:
        moment, earlier_s = self._moment(part, done, done), self._pauses_s[part, : done - 1]
        paces = pace_of(self._pauses_s[part, done - 1])
        timed = np.isfinite(paces)
        taken = abs(paces[:, None] - PACES).argmin(axis=1)
        nothing = np.zeros((len(part), len(PACES)), dtype=np.float32)
        columns = (part, moment.context(earlier_s), moment.paces(earlier_s), nothing, taken)
        self._found["paces"].append(tuple(each[timed] for each in columns))

        chances = moment.likely_cells()
        clicked = np.array([self.trials[at].progress.clicks[done] for at in part]) @ (
            moment.now.board.cols,
            1,
        )
        rivals = [each.searchsorted(self._rng.random(RIVALS) * each[-1]) for each in chances.cumsum(axis=1)]
        cells = np.column_stack([clicked, rivals])
        # Taking off how likely each was to be drawn leaves the scores right for the whole board.
        offset = -np.log(np.take_along_axis(chances, cells, axis=1), dtype=np.float32)
        context = moment.context(self._pauses_s[part, :done])
        self._found["cells"].append((part, context, moment.cells(cells), offset, 0 * part))

    def fit(self, is_known: Mask, rng: np.random.Generator) -> "Habits":
        """From the trials that `is_known` marks, and no other."""
        choosers = {
            name: fit_chooser(decisions, known, EPOCHS[name], rng)
            for name, decisions in self.decisions.items()
            if len(known := np.flatnonzero(is_known[self.trial_of[name]]))
        }
        board = self.trials[0].board
        starts = np.array([trial.progress.clicks[0] for trial in self.trials])[is_known]
        return Habits(choosers, (starts + 0.5) / (board.rows, board.cols), self._trust(choosers, is_known))

    def _trust(self, choosers: dict[str, Chooser], is_known: Mask) -> Floats:
        """By episode, the extra weight on the evidence that makes it right as often as these people were.

        People read a little from a glimpse that the features miss, so the likeliest fit is right too seldom.
        """
        classes, trial_of = self.trials[0].board.classes, self.trial_of["classes"]
        labels = np.array([classes.index(trial.item.label) for trial in self.trials])[trial_of]
        episode_of, found = pd.Series(trial_of).groupby(trial_of).cumcount().to_numpy(), []
        for episode in np.unique(episode_of[is_known[trial_of]]):
            at = np.flatnonzero(is_known[trial_of] & (episode_of == episode))
            context, options, offset, taken = self.decisions["classes"].only(at)
            scores = choosers["classes"].scores(context, options) + offset
            chances = softmax(scores + TRUSTS[:, None, None] * options[..., 0], axis=2)
            gaps = (chances[:, np.arange(len(at)), labels[at]] - (taken == labels[at])).mean(axis=1)
            found.append(TRUSTS[np.argmin(abs(gaps) + 0.002 * TRUSTS**2)])  # little, where it does little
        return np.array(found)


class Habits(NamedTuple):
    """Its methods draw a step for each of many trials."""

    choosers: dict[str, Chooser]
    starts: Floats  # first clicks, as shares of the board's sides
    trust: Floats  # by episode

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            f"{name} {part}": array
            for name, chooser in self.choosers.items()
            for part, array in chooser._asdict().items()
        }
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, starts=self.starts, trust=self.trust, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Habits":
        with cached_arrays(path) as arrays:
            names = [name for name in EPOCHS if f"{name} contexts" in arrays]
            choosers = {
                name: Chooser(*(arrays[f"{name} {part}"] for part in Chooser._fields)) for name in names
            }
            return cls(choosers, arrays["starts"], arrays["trust"])

    def first_click(self, board: Board, rng: np.random.Generator) -> Cell:
        """Nothing has been seen yet, so any person's will do."""
        return Cell(*(rng.choice(self.starts) * (board.rows, board.cols)).astype(int).tolist())

    def choices(
        self, moment: Moment, pauses_s: Floats, rng: np.random.Generator
    ) -> tuple[list[Choice], Floats]:
        """With each, the chance that it had if it is a single class, or else 0."""
        context, classes = moment.context(pauses_s), moment.now.board.classes
        sizes = 1 + _ranked(self.choosers["sizes"].scores(context, moment.sizes()), rng)[:, 0]
        options, trust = moment.classes(), self.trust[: moment.now.glimpses][-1]
        ranked = _ranked(
            scores := self.choosers["classes"].scores(context, options) + trust * options[..., 0], rng
        )
        chances = softmax(scores, axis=1)[np.arange(len(ranked)), ranked[:, 0]] * (sizes == 1)
        choices = [tuple(classes[at] for at in each[:size]) for each, size in zip(ranked, sizes, strict=True)]
        return choices, chances

    def pauses_s(self, moment: Moment, earlier_s: Floats, rng: np.random.Generator) -> Floats:
        """From the last click to the next. NaN if the source had no times."""
        if "paces" not in self.choosers:
            return np.full(len(earlier_s), np.nan)
        scores = self.choosers["paces"].scores(moment.context(earlier_s), moment.paces(earlier_s))
        paces = PACES[_ranked(scores, rng)[:, 0]] + PACE_STEP * rng.uniform(-0.5, 0.5, len(scores))
        return seconds_of(paces).round(3)

    def clicks(self, moment: Moment, pauses_s: Floats, rng: np.random.Generator) -> list[Cell]:
        context, board = moment.context(pauses_s), moment.now.board
        everywhere = np.tile(np.arange(board.rows * board.cols), (len(context), 1))
        parts = (slice(at, at + SCORED_AT_ONCE) for at in range(0, len(context), SCORED_AT_ONCE))
        scores = np.concatenate(
            [self.choosers["cells"].scores(context[at], moment.cells(everywhere[at], at)) for at in parts]
        )
        cells = (AIM * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        return [Cell(*divmod(cell, board.cols)) for cell in cells.tolist()]


def in_parts(trials: Indices, board: Board) -> list[Indices]:
    size = max(CELLS_AT_ONCE // (board.rows * board.cols), 1)
    return [trials[start : start + size] for start in range(0, len(trials), size)]


def _ranked(scores: Singles, rng: np.random.Generator) -> Indices:
    """The options in the order of a draw without replacement."""
    return np.argsort(-scores - rng.gumbel(size=scores.shape), axis=1)
