"""Complete trials as arrays, so that many are judged or counted at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.episodes import CLASS_SEPARATOR
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Image, Mask, Rules

SESSIONS_PER_READ = 50

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_LISTED = ", ".join(f":s{place}" for place in range(SESSIONS_PER_READ))
# The || keeps SQLite off the index by status, through which it would read every trial of the study.
_COMPLETE = f"t.session_id IN ({_LISTED}) AND t.number > 0 AND t.status || '' = 'complete'"
_EPISODE = [
    ("row", "i8"),
    ("col", "i8"),
    ("classes", "O"),
    ("duration_s", "f8"),
    ("clicked_at_s", "f8"),
    ("pointer", "O"),
    ("pointer_moves", "f8"),
    ("trusted", "f8"),
]


@dataclass(frozen=True, eq=False)
class Plays:
    """Trials of one set under the same rules. Axes are trial, then episode."""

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
    set_id: int = 0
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


def listed(session_ids: Sequence[int]) -> tuple[str, dict[str, int]]:
    """An SQL list and its parameters. It is padded to one length, so that it is compiled once."""
    padded = [*session_ids, *[0] * (SESSIONS_PER_READ - len(session_ids))]
    return _LISTED, {f"s{place}": session_id for place, session_id in enumerate(padded)}


def read_plays(study: Study, tx: Transaction, session_ids: Sequence[int]) -> list[Plays]:
    """The complete trials of up to SESSIONS_PER_READ sessions, without practice."""
    _, ids = listed(session_ids)
    trials = tx.tuples(
        f"SELECT t.set_id, t.rules, t.session_id, t.stimulus FROM trials t WHERE {_COMPLETE}"
        " ORDER BY t.session_id, t.number",
        **ids,
    )
    rows = tx.tuples(
        "SELECT k.row, k.col, c.classes, k.duration_s, k.clicked_at_s, coalesce(k.pointer, ''),"
        " k.pointer_moves, k.trusted FROM trials t JOIN clicks k ON k.trial_id = t.id"
        f" JOIN choices c ON c.trial_id = k.trial_id AND c.episode = k.episode WHERE {_COMPLETE}"
        " ORDER BY t.session_id, t.number, k.episode",
        **ids,
    )
    episodes, groups, first = np.array(rows, dtype=_EPISODE), defaultdict(list), 0
    for set_id, rules_json, session_id, stimulus in trials:
        groups[set_id, rules_json].append((session_id, stimulus, first))
        first += Rules.from_json(rules_json).episodes
    return [
        _as_plays(set_id, study.stored_set(tx, set_id), Rules.from_json(rules_json), group, episodes)
        for (set_id, rules_json), group in groups.items()
    ]


def _as_plays(
    set_id: int,
    stimulus_set: StimulusSet,
    rules: Rules,
    trials: list[tuple[int, str, int]],
    rows: NDArray[Any],
) -> Plays:
    sessions, names, first_rows = zip(*trials, strict=True)
    board, items = stimulus_set.board, [stimulus_set.by_name[name] for name in names]
    episodes = rows[np.add.outer(first_rows, np.arange(rules.episodes))]
    return Plays(
        board,
        rules,
        session=np.array(sessions),
        label=np.array([board.classes.index(item.label) for item in items]),
        image=np.array([item.image for item in items]),
        chosen=chosen_classes(board, episodes["classes"].ravel().tolist()).reshape(*episodes.shape, -1),
        set_id=set_id,
        **{name: episodes[name] for name, _ in _EPISODE if name != "classes"},
    )
