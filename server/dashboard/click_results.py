"""Click maps and accuracy so far, added up from the summaries of the usable trials."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from attention_mnist.analysis.measures.counts import Counts
from attention_mnist.core.store.click_results import JoinedSummaries, usable_summaries
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Rules


class Tally(NamedTuple):
    """The usable trials of one set under the same rules."""

    board: Board
    rules: Rules
    trials: int
    accuracy: Counts  # exact choices and all choices, by episode, as far as any trial went
    clicks: Counts  # class × row × col


def results_of(study: Study, tx: Transaction, kind: str) -> list[Tally]:
    """Versions of a set count as one, so long as they have the same classes and size."""
    groups = defaultdict(list)
    for each in sorted(usable_summaries(tx, kind), key=lambda each: (each.set_id, each.rules)):
        board = study.stored_set(tx, each.set_id).board
        groups[board.name, board.classes, board.class_means.shape, Rules.from_json(each.rules)].append(each)
    tallies = [
        _tally(study.stored_set(tx, group[0].set_id).board, rules, group)
        for (*_, rules), group in groups.items()
    ]
    return sorted(tallies, key=lambda tally: tally.board.name)


def _tally(board: Board, rules: Rules, group: list[JoinedSummaries]) -> Tally:
    clicks = np.zeros(board.class_means.shape, dtype=np.int64)
    ended, inexact = np.zeros((2, rules.episodes), dtype=np.int64)
    for each in group:
        cells = _occurrences(each.cells, board.rows * board.cols)
        clicks[board.classes.index(each.label)] += cells.reshape(board.rows, board.cols)
        ended += _occurrences(each.episodes, rules.episodes + 1)[1:]
        inexact += _occurrences(each.inexact_episodes, rules.episodes + 1)[1:]
    reached = ended[::-1].cumsum()[::-1]
    return Tally(
        board, rules, int(ended.sum()), np.stack([reached - inexact, reached])[:, reached > 0], clicks
    )


def _occurrences(numbers: str, below: int) -> Counts:
    return np.bincount(np.fromstring(numbers.strip(), dtype=np.int64, sep=" "), minlength=below)
