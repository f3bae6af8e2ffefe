"""Complete trials as arrays, so that many are judged or counted at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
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
from attention_mnist.core.task import Board, Mask, Rules

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Plays:
    """Trials on one board, under the same rules and of the same length. Axes are trial, then episode."""

    board: Board
    rules: Rules
    session: Integers
    items: Sequence[Item]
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
    elapsed_s: Floats | None = None  # of each whole trial, by the server's clock
    descriptions: Sequence[str | None] = ()

    @property
    def episodes(self) -> int:
        """Of each of these trials, which may be fewer than the rules allow."""
        return int(self.row.shape[1])

    @property
    def has_choices(self) -> bool:
        return self.rules.has_right_answer and self.episodes > 0

    @cached_property
    def label(self) -> Integers:
        """A class's index."""
        return np.array([self.board.classes.index(item.label) for item in self.items])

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


def chosen_classes(board: Board, choices: Sequence[str | None]) -> Mask:
    """Choice × class, from names joined as they are stored."""
    codes: dict[str | None, int] = {}
    coded = [codes.setdefault(choice, len(codes)) for choice in choices]
    named = [(choice or "").split(CLASS_SEPARATOR) for choice in codes]
    return np.array([[name in names for name in board.classes] for names in named], dtype=np.bool_)[coded]


def read_plays(study: Study, tx: Transaction, session_ids: Sequence[int]) -> list[Plays]:
    """The complete trials of the click task in these sessions, without practice."""
    groups, first_row = defaultdict(list), 0
    for trial in complete_trials(tx, session_ids):
        stimulus_set = study.stored_set(tx, trial.set_id)
        key = (stimulus_set, stimulus_set.board_of(trial.stimulus), trial.rules, trial.episodes)
        groups[key].append((trial, first_row))
        first_row += trial.episodes
    rows = np.array(played_episodes(tx, session_ids), dtype=PLAYED_TYPES)
    return [
        _as_plays(stimulus_set, board, group, rows) for (stimulus_set, board, *_), group in groups.items()
    ]


def summaries_of(plays: Plays) -> list[ClickSummary]:
    """Cells are listed only for trials with choices, on a grid."""
    assert plays.trial is not None
    numbers = [str(episode) for episode in range(1, plays.episodes + 1)]
    nothing = plays.path[:, :0]
    paths = plays.path if plays.has_choices and not plays.board.is_picture else nothing
    columns = (
        each.tolist()
        for each in (plays.session, plays.trial, paths, ~plays.exact if plays.has_choices else nothing)
    )
    return [
        ClickSummary(
            session, trial, len(numbers), " ".join(map(str, path)), " ".join(compress(numbers, inexact))
        )
        for session, trial, path, inexact in zip(*columns, strict=True)
    ]


def _as_plays(
    stimulus_set: StimulusSet, board: Board, group: list[tuple[CompleteTrial, int]], rows: NDArray[Any]
) -> Plays:
    trials, first_rows = zip(*group, strict=True)
    episodes = rows[np.add.outer(first_rows, np.arange(trials[0].episodes))]
    chosen = chosen_classes(board, episodes["classes"].ravel().tolist())
    return Plays(
        board,
        Rules.from_json(trials[0].rules),
        session=np.array([each.session_id for each in trials]),
        trial=np.array([each.id for each in trials]),
        items=[stimulus_set.by_name[each.stimulus] for each in trials],
        chosen=chosen.reshape(*episodes.shape, len(board.classes)),
        elapsed_s=np.array([each.elapsed_s for each in trials], dtype=np.float64),
        descriptions=[each.description for each in trials],
        **{name: episodes[name] for name, _ in PLAYED_TYPES if name != "classes"},
    )
