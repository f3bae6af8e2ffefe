"""A trial of the click task step by step, composed by the same code that showed it to the participant."""

from typing import NamedTuple

from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.store.click_results import Closing, ListedEpisode, closing_of, listed_episodes
from attention_mnist.core.store.episodes import read_progress
from attention_mnist.core.store.listings import ListedTrial
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Progress, Rules, View, judge, view_of
from attention_mnist.server.dashboard.click_terms import rules_in_words


class Replay(NamedTuple):
    board: Board
    rules: Rules
    item: Item
    episodes: list[ListedEpisode]
    choices: list[tuple[str, bool]]  # in words, and whether each is a hit; the last episode may lack one
    steps: list[Progress]  # before any step, then after each click and each choice
    closing: Closing

    @property
    def in_words(self) -> str:
        return rules_in_words(self.rules, self.board)

    @property
    def ran_out_of_time(self) -> bool:
        """Else a trial that was stopped was ended by the participant."""
        return self.rules.limit == "time" and (
            self.rules.ending != "when_sure" or (self.closing.viewed_s or 0) >= self.rules.viewing_s
        )

    def view_at(self, step: int) -> View:
        return view_of(self.rules, self.board, self.item.image, self.steps[step])


def replay_of(study: Study, tx: Transaction, trial: ListedTrial) -> Replay:
    stimulus_set, rules = study.stored_set(tx, trial.set_id), Rules.from_json(trial.rules)
    clicks, choices, *_ = read_progress(tx, trial.id)
    steps = [Progress()]
    for done in range(1, len(clicks) + 1):
        steps.append(Progress(clicks[:done], choices[: done - 1]))
        if done <= len(choices):
            steps.append(Progress(clicks[:done], choices[:done]))
    return Replay(
        stimulus_set.board_of(trial.stimulus),
        rules,
        stimulus_set.by_name[trial.stimulus],
        listed_episodes(tx, trial.id),
        [(", ".join(choice), judge(rules, choice, trial.label).hit) for choice in choices],
        steps,
        closing_of(tx, trial.id),
    )
