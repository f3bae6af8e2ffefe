"""Click maps and accuracy so far, added up from the summaries of the complete trials."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from attention_mnist.analysis.measures.counts import Counts
from attention_mnist.core.store.click_results import JoinedSummaries, Selection, joined_summaries
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Rules
from attention_mnist.server.dashboard.click_terms import Terms, terms_of
from attention_mnist.server.dashboard.picture_results import PicturePage, picture_page


class Tally(NamedTuple):
    """The trials of one set, in one condition and under the same rules."""

    board: Board
    terms: Terms
    trials: int  # usable ones
    complete: int
    correct: int  # complete ones whose last choice was exact
    accuracy: Counts | None  # exact choices and all choices, by episode
    clicks: Counts | None  # class × row × col
    pictures: PicturePage | None  # where there are no maps by class


def results_of(study: Study, tx: Transaction, kind: str, page: int = 1) -> list[Tally]:
    """Versions of a set count as one, so long as they have the same classes and grid."""
    groups = defaultdict(list)
    for each in sorted(joined_summaries(tx, kind), key=lambda each: (each.set_id, each.rules)):
        board = study.stored_set(tx, each.set_id).board
        shape = board.classes, board.class_means.shape
        groups[board.name, shape, each.condition, Rules.from_json(each.rules)].append(each)
    tallies = []
    for terms, group in terms_of(study, tx, list(groups.values())):
        board, rules = study.stored_set(tx, group[0].set_id).board, terms.rules
        usable = [each for each in group if each.standing == "usable"]
        by_class = rules.has_right_answer and not board.is_picture
        complete = _count(" ".join(each.episodes for each in group))
        tallies.append(
            Tally(
                board,
                terms,
                trials=_count(" ".join(each.episodes for each in usable)),
                complete=complete,
                correct=complete - _count(" ".join(each.inexact_ends or "" for each in group)),
                # Leaving out wrong trials would hide how conditions differ.
                accuracy=_accuracy(rules, group if terms.condition else usable),
                clicks=_clicks(board, usable) if by_class else None,
                pictures=None if by_class else picture_page(study, tx, Selection.of(kind, group), page),
            )
        )
    return sorted(tallies, key=lambda tally: tally.board.name)


def _clicks(board: Board, group: list[JoinedSummaries]) -> Counts:
    clicks = np.zeros(board.class_means.shape, dtype=np.int64)
    for each in group:
        cells = _occurrences(each.cells, board.rows * board.cols)
        clicks[board.classes.index(each.label)] += cells.reshape(board.rows, board.cols)
    return clicks


def _accuracy(rules: Rules, group: list[JoinedSummaries]) -> Counts | None:
    """A trial that ended early keeps its last choice for the remaining episodes."""
    if not rules.has_right_answer or not group:
        return None
    ended, inexact, inexact_ends = (
        _occurrences(" ".join(getattr(each, name) or "" for each in group), rules.episodes + 1)
        for name in ("episodes", "inexact_episodes", "inexact_ends")
    )
    trials = np.full(rules.episodes, ended.sum())
    return np.stack([trials - inexact[1:] - inexact_ends.cumsum()[:-1], trials])


def _count(numbers: str) -> int:
    return len(numbers.split())


def _occurrences(numbers: str, below: int) -> Counts:
    return np.bincount(np.fromstring(numbers.strip(), dtype=np.int64, sep=" "), minlength=below)
