"""The learned networks' inputs, for views and for whole trials."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from hashlib import sha256
from itertools import chain, islice

import numpy as np

from attention_mnist.analysis.models import features
from attention_mnist.analysis.models.exemplars import Exemplars
from attention_mnist.analysis.models.features import Situations
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.core.task import Image, View

MOST_CELLS = 20_000_000  # episodes × cells in one fit, which bounds its time and memory
MOST_BYTES = 300_000_000
CHUNK_CELLS = 200_000

Arrays = list[np.ndarray]  # each with the view along its first axis
Row = tuple[np.ndarray, ...]  # one view's part of each


def most_trials(trial: PersonsTrial) -> int:
    return max(MOST_CELLS // (trial.item.image.size * trial.rules.episodes), 1)


def for_choice(now: Situations) -> Arrays:
    """After the features: the last choice, if known, and the guess at the classes that needs no fit."""
    evidence = now.beliefs[:, -1, -1]
    last = now.chosen[:, -1] if now.chosen.size else np.zeros_like(evidence)
    return [
        features.class_features(now),
        features.trial_features(now),
        last,
        last if last.any() else evidence,
    ]


def for_click(now: Situations) -> Arrays:
    return [
        features.cell_features(now),
        features.trial_features(now),
        now.chosen[:, -1],
        features.anchors(now),
    ]


def choice_views(trial: PersonsTrial) -> list[View]:
    """With the earlier choices and then without, since one network learns to do both."""
    return [step.view for told in (True, False) for step in trial.choices(with_earlier_choices=told)]


def click_views(trial: PersonsTrial) -> list[View]:
    return [step.view for step in trial.clicks()]


class Inputs:
    """The predictors of all folds share one, since they are asked about the same views."""

    def __init__(self, exemplars: Exemplars) -> None:
        self.choices = Remembered(exemplars, for_choice, choice_views)
        self.clicks = Remembered(exemplars, for_click, click_views)


class Remembered:
    """One network's inputs, worked out once for each view while they fit in memory."""

    def __init__(
        self,
        exemplars: Exemplars,
        describe: Callable[[Situations], Arrays],
        views_of: Callable[[PersonsTrial], list[View]],
    ) -> None:
        self._exemplars, self._describe, self._views_of = exemplars, describe, views_of
        self._by_view: dict[Hashable, Row] = {}
        self._by_trial: dict[Hashable, list[Row]] = {}
        self._bytes = 0

    def of_views(self, views: Sequence[View]) -> Arrays:
        self._make_room()
        return _stacked(self._rows(views))

    def of_trials(self, trials: Sequence[PersonsTrial]) -> Arrays:
        self._make_room()
        keys = [(trial.item.digest, trial.progress) for trial in trials]
        new = [each for each in zip(keys, trials, strict=True) if each[0] not in self._by_trial]
        for start in range(0, len(new), size := _chunk(trials[0].item.image)):
            views = {key: self._views_of(trial) for key, trial in new[start : start + size]}
            rows = iter(self._rows(list(chain(*views.values()))))
            self._by_trial.update({key: list(islice(rows, len(each))) for key, each in views.items()})
        return _stacked([row for key in keys for row in self._by_trial[key]])

    def _rows(self, views: Sequence[View]) -> list[Row]:
        keys = [(view.clicks, view.choices, sha256(view.canvas.tobytes()).digest()) for view in views]
        by_step: dict[Hashable, dict[Hashable, View]] = defaultdict(dict)
        for key, view in zip(keys, views, strict=True):
            if key not in self._by_view:
                by_step[len(view.clicks), len(view.choices)][key] = view
        for new in (list(each.items()) for each in by_step.values()):
            for start in range(0, len(new), size := _chunk(views[0].canvas)):
                some = dict(new[start : start + size])
                found = self._describe(Situations(list(some.values()), self._exemplars))
                self._by_view.update(zip(some, zip(*found, strict=True), strict=True))
                self._bytes += sum(each.nbytes for each in found)
        return [self._by_view[key] for key in keys]

    def _make_room(self) -> None:
        if self._bytes > MOST_BYTES:
            self._by_view, self._by_trial, self._bytes = {}, {}, 0


def _chunk(image: Image) -> int:
    return max(CHUNK_CELLS // image.size, 1)


def _stacked(rows: Sequence[Row]) -> Arrays:
    return [np.array([row[at] for row in rows]) for at in range(len(rows[0]))]
