"""Clicks and choices. Each is one read and one insert."""

from typing import Literal

from pydantic import Field

from attention_mnist.core.clicking.views import view_at
from attention_mnist.core.sessions.requests import Amount, Count, StepRequest
from attention_mnist.core.sessions.task import State, Trial
from attention_mnist.core.store.episodes import has_click, insert_choice, insert_click, read_progress
from attention_mnist.core.task import OutOfOrder, Progress, Rules, add_choice, add_click
from attention_mnist.core.task.steps import as_choice


class Click(StepRequest):
    episode: Count
    x_px: float
    y_px: float
    duration_s: Amount | None = None
    time_to_click_s: Amount | None = None
    wait_s: Amount | None = None
    pointer: Literal["mouse", "touch", "pen", "keyboard"] | None = None
    pointer_moves: Count | None = None
    trusted: bool | None = None
    pixel_ratio: Amount | None = None
    shown_width_px: Amount | None = None


class Choose(StepRequest):
    episode: Count
    classes: list[str] = Field(max_length=2000)
    time_to_choose_s: Amount | None = None
    wait_s: Amount | None = None


def click(trial: Trial, request: Click) -> State:
    tx, board, episode = trial.tx, trial.stimulus_set.board, request.episode
    clicks, choices, *_ = progress = read_progress(tx, trial.id)
    cell = board.cell_at(x_px=request.x_px, y_px=request.y_px)
    if 1 <= episode <= len(clicks) and has_click(tx, trial.id, episode, x_px=request.x_px, y_px=request.y_px):
        return view_at(trial, Progress(clicks[:episode], choices[: episode - 1]))
    now_s = _require_due(trial, progress, episode)
    progress = add_click(Rules.from_json(trial.rules), board, progress, cell)
    insert_click(
        tx,
        trial_id=trial.id,
        episode=episode,
        row=progress.clicks[-1].row,
        col=progress.clicks[-1].col,
        x_px=request.x_px,
        y_px=request.y_px,
        duration_s=request.duration_s if episode > 1 else None,
        time_to_click_s=request.time_to_click_s,
        wait_s=request.wait_s,
        pointer=request.pointer,
        pointer_moves=request.pointer_moves,
        trusted=None if request.trusted is None else int(request.trusted),
        pixel_ratio=request.pixel_ratio,
        shown_width_px=request.shown_width_px,
        clicked_at_s=now_s,
    )
    return view_at(trial, progress)


def choose(trial: Trial, request: Choose) -> State | None:
    rules, board, episode = Rules.from_json(trial.rules), trial.stimulus_set.board, request.episode
    clicks, choices, *_ = progress = read_progress(trial.tx, trial.id)
    if 1 <= episode <= len(choices) and choices[episode - 1] == as_choice(board, request.classes):
        progress = Progress(clicks[:episode], choices[:episode])
    else:
        now_s = _require_due(trial, progress, episode)
        progress = add_choice(rules, board, progress, request.classes)
        insert_choice(
            trial.tx,
            progress.last_choice,
            trial_id=trial.id,
            episode=episode,
            time_to_choose_s=request.time_to_choose_s,
            wait_s=request.wait_s,
            chosen_at_s=now_s,
        )
    return None if progress.next_step(rules) == "end" else view_at(trial, progress)


def _require_due(trial: Trial, progress: Progress, episode: int) -> float:
    now_s = trial.require_open()
    if episode != (due := progress.episode(Rules.from_json(trial.rules))):
        raise OutOfOrder(f"The trial is at episode {due}, not {episode}.")
    return now_s
