"""A trial step by step, composed by the same code that showed it to the participant."""

from typing import NamedTuple

from attention_mnist.core.store.episodes import read_progress
from attention_mnist.core.store.transaction import Row, Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Image, Progress, Rules, View, episode_score, view_of


class Replay(NamedTuple):
    trial: Row
    board: Board
    image: Image
    episodes: list[Row]
    views: list[View]  # before any step, then after each click and each choice
    events: list[Row]


def trials_of(tx: Transaction, session_id: int) -> list[Row]:
    return tx.all(
        "SELECT id, number, set_id, stimulus_id, stimulus AS name, label, rules, status, right_at_end, score"
        " FROM trials WHERE session_id = :id ORDER BY number",
        id=session_id,
    )


def replay_of(study: Study, tx: Transaction, session_id: int, trial: Row) -> Replay:
    stimulus_set, rules = study.stored_set(tx, trial["set_id"]), Rules.from_json(trial["rules"])
    board, image = stimulus_set.board, stimulus_set.by_name[trial["name"]].image
    clicks, choices = read_progress(tx, trial["id"])
    views = [
        view_of(rules, board, image, Progress(clicks[: (step + 1) // 2], choices[: step // 2]))
        for step in range(len(clicks) + len(choices) + 1)
    ]
    episodes = tx.all(
        "SELECT k.episode, k.row, k.col, k.x_px, k.y_px, k.pointer, k.time_to_click_s, c.time_to_choose_s"
        " FROM clicks k LEFT JOIN choices c ON c.trial_id = k.trial_id AND c.episode = k.episode"
        " WHERE k.trial_id = :id ORDER BY k.episode",
        id=trial["id"],
    )
    for episode, choice in zip(episodes, choices, strict=False):
        episode.update(choice=choice, score=episode_score(rules, choice, trial["label"]))
    events = tx.all(
        "SELECT name, count(*) AS times, sum(duration_s) AS duration_s FROM events"
        " WHERE session_id = :id AND trial_number = :number GROUP BY name ORDER BY name",
        id=session_id,
        number=trial["number"],
    )
    return Replay(trial, board, image, episodes, views, events)
