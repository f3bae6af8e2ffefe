"""Clicks and choices. Nearly every request is one of these, so each costs two reads and one insert."""

from typing import NamedTuple

from attention_mnist.core.sessions.outages import is_out_of_time
from attention_mnist.core.sessions.requests import Choose, Click
from attention_mnist.core.sessions.session import lock_session
from attention_mnist.core.sessions.states import State, rest_state, trial_state
from attention_mnist.core.sessions.trials import CLASS_SEPARATOR, end_trial, read_progress, running_trial
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.transaction import Row, Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder, Progress, Rules, add_choice, add_click
from attention_mnist.core.task.steps import as_choice


class _Play(NamedTuple):
    trial: Row
    rules: Rules
    stimulus_set: StimulusSet
    progress: Progress

    def state_at(self, progress: Progress) -> State:
        return trial_state(self.trial, self.stimulus_set, progress, self.trial["trials_planned"])


def click(study: Study, token: str, request: Click) -> State:
    episode = request.episode
    with study.database.write() as tx:
        play = _load(study, tx, token, request.trial)
        board, (clicks, choices) = play.stimulus_set.board, play.progress
        cell = board.cell_at(x_px=request.x_px, y_px=request.y_px)
        if 1 <= episode <= len(clicks) and _is_stored(tx, play.trial["id"], request):
            return play.state_at(Progress(clicks[:episode], choices[: episode - 1]))
        now_s = study.clock()
        _require_open(tx, play, episode, now_s)
        progress = add_click(play.rules, board, play.progress, cell)
        tx.insert(
            "clicks",
            trial_id=play.trial["id"],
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
    return play.state_at(progress)


def choose(study: Study, token: str, request: Choose) -> State:
    episode = request.episode
    with study.database.write() as tx:
        play = _load(study, tx, token, request.trial)
        board, (clicks, choices) = play.stimulus_set.board, play.progress
        if 1 <= episode <= len(choices) and choices[episode - 1] == as_choice(board, request.classes):
            progress = Progress(clicks[:episode], choices[:episode])
        else:
            now_s = study.clock()
            _require_open(tx, play, episode, now_s)
            progress = add_choice(play.rules, board, play.progress, request.classes)
            tx.insert(
                "choices",
                trial_id=play.trial["id"],
                episode=episode,
                classes=CLASS_SEPARATOR.join(progress.last_choice),
                time_to_choose_s=request.time_to_choose_s,
                wait_s=request.wait_s,
                chosen_at_s=now_s,
            )
        if progress.next_step(play.rules) == "end":
            return _complete(study, tx, token, request.trial)
    return play.state_at(progress)


def _load(study: Study, tx: Transaction, token: str, number: int) -> _Play:
    trial = tx.one(
        "SELECT s.trials_planned, t.id, t.number, t.set_id, t.stimulus, t.rules, t.status,"
        " t.started_at_s, t.deadline_at_s FROM sessions s JOIN trials t ON t.session_id = s.id"
        f" WHERE s.token = :token AND t.number = :number{tx.for_update}",
        token=token,
        number=number,
    )
    if trial is None:
        lock_session(study, tx, token=token)  # raises if the token is what is wrong
        raise OutOfOrder(f"Trial {number} has not begun.")
    stimulus_set = study.stored_set(tx, trial["set_id"])
    return _Play(trial, Rules.from_json(trial["rules"]), stimulus_set, read_progress(tx, trial["id"]))


def _is_stored(tx: Transaction, trial_id: int, request: Click) -> bool:
    return [(request.x_px, request.y_px)] == tx.tuples(
        "SELECT x_px, y_px FROM clicks WHERE trial_id = :id AND episode = :episode",
        id=trial_id,
        episode=request.episode,
    )


def _require_open(tx: Transaction, play: _Play, episode: int, now_s: float) -> None:
    if play.trial["status"] != "running":
        raise OutOfOrder("This trial is over.")
    if is_out_of_time(tx, play.trial, now_s):
        raise OutOfOrder("The time for this image is up.")
    if episode != play.progress.episode:
        raise OutOfOrder(f"The trial is at episode {play.progress.episode}, not {episode}.")


def _complete(study: Study, tx: Transaction, token: str, number: int) -> State:
    session = lock_session(study, tx, token=token)
    if (trial := running_trial(session)) and trial["number"] == number:
        end_trial(session, trial, "complete")
    return rest_state(session, number)
