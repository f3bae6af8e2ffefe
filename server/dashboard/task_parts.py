"""The parts of pages that are particular to a task. A task that is not listed here goes without them.

Each part is drawn by its namesake in templates/dashboard/TASK/.
"""

from collections.abc import Callable
from typing import NamedTuple

from attention_mnist.core.store.listings import ListedTrial
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.server.dashboard.click_endings import endings_of
from attention_mnist.server.dashboard.click_replay import replay_of
from attention_mnist.server.dashboard.click_results import results_of
from attention_mnist.server.dashboard.exam_parts import exam_replay, exam_results, question_tallies


class Parts(NamedTuple):
    results: Callable[[Study, Transaction, str, int], object]  # one page of those of a kind of session
    replay: Callable[[Study, Transaction, ListedTrial], object]
    endings: Callable[[Study, Transaction, str, int], object]  # of a kind's trials on one stimulus


PARTS = {
    "clicks": Parts(results_of, replay_of, endings_of),
    "exam": Parts(exam_results, exam_replay, question_tallies),
}
