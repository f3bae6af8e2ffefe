"""A trial of the click task step by step, composed by the same code that showed it to the participant."""

from typing import NamedTuple

from attention_mnist.core.store.click_results import ListedEpisode, listed_episodes
from attention_mnist.core.store.episodes import read_progress
from attention_mnist.core.store.listings import ListedTrial
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Progress, Rules, View, judge, view_of


class Replay(NamedTuple):
    board: Board
    episodes: list[ListedEpisode]
    choices: list[tuple[str, bool]]  # in words, and whether each is a hit; the last episode may lack one
    views: list[View]  # before any step, then after each click and each choice


def replay_of(study: Study, tx: Transaction, trial: ListedTrial) -> Replay:
    stimulus_set, rules = study.stored_set(tx, trial.set_id), Rules.from_json(trial.rules)
    board, image = stimulus_set.board, stimulus_set.by_name[trial.stimulus].image
    clicks, choices, *_ = read_progress(tx, trial.id)
    views = [
        view_of(rules, board, image, Progress(clicks[: (step + 1) // 2], choices[: step // 2]))
        for step in range(len(clicks) + len(choices) + 1)
    ]
    judged = [(", ".join(choice), judge(rules, choice, trial.label).hit) for choice in choices]
    return Replay(board, listed_episodes(tx, trial.id), judged, views)
