"""Complete trials as arrays, so that many are judged or counted at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.click_listings import (
    PLAYED_TYPES,
    ClickSummary,
    CompleteTrial,
    complete_trials,
    played_episodes,
)
from attention_mnist.core.store.episodes import CLASS_SEPARATOR
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Image, Mask, Rules

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Plays:
    """Trials of one set, under the same rules and of the same length. Axes are trial, then episode."""

    board: Board
    rules: Rules
    session: Integers
    label: Integers  # a class's index
    image: Image
    row: Integers
    col: Integers
    chosen: Mask  # trial × episode × class
    duration_s: Floats  # by the browser's clock; NaN where unknown
    # Published files have none of the following.
    trial: Integers | None = None
    clicked_at_s: Floats | None = None
    pointer: NDArray[np.object_] | None = None  # empty where the browser named none
    pointer_moves: Floats | None = None
    trusted: Floats | None = None

    @property
    def episodes(self) -> int:
        """Of each of these trials, which may be fewer than the rules allow."""
        return int(self.row.shape[1])

    @property
    def free(self) -> slice:
        """The episodes whose glimpse the participant placed."""
        return slice(int(self.rules.first_glimpse == "fixed"), None)

    @property
    def path(self) -> Integers:
        """The cells of those glimpses, counted row by row."""
        return (self.row * self.board.cols + self.col)[:, self.free]

    @property
    def hit(self) -> Mask:
        return self.chosen[np.arange(len(self.label)), :, self.label]

    @property
    def exact(self) -> Mask:
        return np.asarray(self.hit & (self.chosen.sum(axis=2) == 1))


def chosen_classes(board: Board, choices: Sequence[str]) -> Mask:
    """Choice × class, from names joined as they are stored."""
    codes: dict[str, int] = {}
    coded = [codes.setdefault(choice, len(codes)) for choice in choices]
    named = [choice.split(CLASS_SEPARATOR) for choice in codes]
    return np.array([[name in names for name in board.classes] for names in named], dtype=np.bool_)[coded]


def read_plays(study: Study, tx: Transaction, session_ids: Sequence[int]) -> list[Plays]:
    """The complete trials of the click task in these sessions, without practice."""
    groups, first_row = defaultdict(list), 0
    for trial in complete_trials(tx, session_ids):
        groups[trial.set_id, trial.rules, trial.episodes].append((trial, first_row))
        first_row += trial.episodes
    rows = np.array(played_episodes(tx, session_ids), dtype=PLAYED_TYPES)
    return [_as_plays(study.stored_set(tx, set_id), group, rows) for (set_id, *_), group in groups.items()]


def summaries_of(plays: Plays) -> list[ClickSummary]:
    assert plays.trial is not None
    numbers = [str(episode) for episode in range(1, plays.episodes + 1)]
    columns = (each.tolist() for each in (plays.session, plays.trial, plays.path, ~plays.exact))
    return [
        ClickSummary(
            session, trial, len(numbers), " ".join(map(str, path)), " ".join(compress(numbers, inexact))
        )
        for session, trial, path, inexact in zip(*columns, strict=True)
    ]


def _as_plays(stimulus_set: StimulusSet, group: list[tuple[CompleteTrial, int]], rows: NDArray[Any]) -> Plays:
    trials, first_rows = zip(*group, strict=True)
    board, items = stimulus_set.board, [stimulus_set.by_name[each.stimulus] for each in trials]
    episodes = rows[np.add.outer(first_rows, np.arange(trials[0].episodes))]
    return Plays(
        board,
        Rules.from_json(trials[0].rules),
        session=np.array([each.session_id for each in trials]),
        trial=np.array([each.id for each in trials]),
        label=np.array([board.classes.index(item.label) for item in items]),
        image=np.array([item.image for item in items]),
        chosen=chosen_classes(board, episodes["classes"].ravel().tolist()).reshape(*episodes.shape, -1),
        **{name: episodes[name] for name, _ in PLAYED_TYPES if name != "classes"},
    )
