"""A trial as its steps and views read it, with the clock that starts at its first paint."""

from collections.abc import Sequence
from typing import NamedTuple

from attention_mnist.core.sessions.task import Trial
from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.store.episodes import read_progress, read_progress_ahead, with_closing
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import TrialRow, update_trial
from attention_mnist.core.task import Board, Progress, Rules

_GRACE_S = 1  # the page keeps the exact time, and a click may travel more slowly than the news of the paint


class Viewing(NamedTuple):
    trial: Trial
    rules: Rules
    board: Board
    progress: Progress

    @classmethod
    def of(cls, trial: Trial) -> "Viewing":
        rules, progress = Rules.from_json(trial.rules), Progress() if trial.is_new else trial.all_steps
        if progress is None:
            progress = read_progress(trial.tx, trial.id)
            if _can_be_closed(rules):
                progress = with_closing(trial.tx, trial.id, progress)
        return cls(trial, rules, trial.stimulus_set.board_of(trial.stimulus), progress)

    @staticmethod
    def read_ahead(tx: Transaction, trials: Sequence[TrialRow]) -> None:
        with_closings = any(_can_be_closed(Rules.from_json(each.rules)) for each in trials)
        read_progress_ahead(tx, [each.id for each in trials], with_closings=with_closings)

    def at(self, progress: Progress) -> "Viewing":
        return Viewing(self.trial, self.rules, self.board, progress)

    @property
    def item(self) -> Item:
        return self.trial.stimulus_set.by_name[self.trial.stimulus]

    @property
    def is_hidden(self) -> bool:
        """Timed viewing is over, so no more pixels may leave."""
        if self.rules.limit != "time":
            return False
        if self.progress.stopped or self.trial.painted_at_s is None:
            return self.progress.stopped
        return self.trial.study.clock() > self.trial.painted_at_s + self.rules.viewing_s + _GRACE_S

    def seconds_viewed(self, now_s: float) -> float:
        """By the server's clock, for a page that did not see the first paint."""
        painted_at_s = self.trial.painted_at_s
        return max(now_s - (self.trial.started_at_s if painted_at_s is None else painted_at_s), 0)

    def note_paint(self, at_s: float) -> None:
        """Only the first counts, so a reload gives no extra time."""
        trial = self.trial
        if trial.painted_at_s is None:
            trial.painted_at_s = max(at_s, trial.started_at_s)
            update_trial(trial.tx, trial.id, painted_at_s=trial.painted_at_s)


def _can_be_closed(rules: Rules) -> bool:
    """Under other rules, such as the paper's, each step is spared a query."""
    ends_early = rules.ending == "when_sure" or rules.limit == "time"
    return ends_early or rules.response == "description" or rules.confidence_levels > 0
