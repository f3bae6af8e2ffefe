"""The steps of a trial. Each gives the view that follows, or None if the trial is over."""

from attention_mnist.core.clicking.requests import Choose, Click, Describe, Rate, StopViewing
from attention_mnist.core.clicking.viewing import Viewing
from attention_mnist.core.clicking.views import view_at
from attention_mnist.core.sessions.requests import StepRequest
from attention_mnist.core.sessions.task import State, Trial
from attention_mnist.core.store.episodes import close, has_click, insert_choice, insert_click
from attention_mnist.core.task import (
    OutOfOrder,
    Progress,
    add_choice,
    add_click,
    add_confidence,
    add_description,
    stop_viewing,
)
from attention_mnist.core.task.steps import as_choice


def begin(trial: Trial, _: StepRequest) -> State | None:
    """The page has painted the image."""
    viewing = Viewing.of(trial)
    if trial.painted_at_s is None:
        viewing.note_paint(trial.require_open())
    return _as_it_is(viewing)


def click(trial: Trial, request: Click) -> State | None:
    _, rules, board, progress = viewing = Viewing.of(trial)
    tx, episode, (clicks, choices, *_) = trial.tx, request.episode, progress
    cell = board.cell_at(x_px=request.x_px, y_px=request.y_px)
    if 1 <= episode <= len(clicks) and has_click(tx, trial.id, episode, x_px=request.x_px, y_px=request.y_px):
        if not _may_look_back(viewing):
            return _as_it_is(viewing, known_clicks=episode - 1)
        then = Progress(clicks[:episode], choices[: episode - 1])
        return view_at(viewing.at(then), known_clicks=episode - 1)
    now_s = _require_due(viewing, episode)
    # The page's time decides, so a click that was made in time counts however long it was under way.
    time_s = viewing.seconds_viewed(now_s) if request.time_s is None else request.time_s
    if rules.limit == "time" and time_s > rules.viewing_s:
        raise OutOfOrder("The time for looking is up.")
    progress = add_click(rules, board, progress, cell)
    viewing.note_paint(now_s - time_s)
    insert_click(
        tx,
        trial_id=trial.id,
        episode=episode,
        row=progress.clicks[-1].row,
        col=progress.clicks[-1].col,
        x_px=request.x_px,
        y_px=request.y_px,
        time_s=time_s,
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
    # Even a click that nothing follows has its glimpse seen. Then `stop` ends the trial.
    return view_at(viewing.at(progress), known_clicks=episode - 1)


def choose(trial: Trial, request: Choose) -> State | None:
    _, rules, board, progress = viewing = Viewing.of(trial)
    episode, (clicks, choices, *_) = request.episode, progress
    if 1 <= episode <= len(choices) and choices[episode - 1] == as_choice(board, request.classes):
        if episode < len(clicks) and _may_look_back(viewing):
            return _onward(viewing.at(Progress(clicks[:episode], choices[:episode])))
        return _onward(viewing) if _may_look_back(viewing) else _as_it_is(viewing)
    now_s = _require_due(viewing, episode)
    progress = add_choice(rules, board, progress, request.classes, sure=request.sure)
    insert_choice(
        trial.tx,
        progress.last_choice,
        trial_id=trial.id,
        episode=episode,
        time_to_choose_s=request.time_to_choose_s,
        wait_s=request.wait_s,
        chosen_at_s=now_s,
    )
    _note_stop(viewing, progress, request, now_s)
    return _onward(viewing.at(progress))


def stop(trial: Trial, request: StopViewing) -> State | None:
    """The time is up, or the participant has seen enough, or has seen the last glimpse."""
    _, rules, _, progress = viewing = Viewing.of(trial)
    if progress.stopped or trial.status == "complete":
        return _as_it_is(viewing)
    now_s = trial.require_open()
    if progress.next_step(rules) != "end":
        progress = stop_viewing(rules, progress)
    _note_stop(viewing, progress, request, now_s)
    return _onward(viewing.at(progress))


def describe(trial: Trial, request: Describe) -> State | None:
    _, rules, _, progress = viewing = Viewing.of(trial)
    if progress.description == request.description.strip():
        return _as_it_is(viewing)
    now_s = trial.require_open()
    progress = add_description(rules, progress, request.description)
    _note_stop(viewing, progress, request, now_s)
    close(trial.tx, trial.id, description=progress.description)
    return _onward(viewing.at(progress))


def rate(trial: Trial, request: Rate) -> State | None:
    _, rules, _, progress = viewing = Viewing.of(trial)
    if progress.confidence != request.confidence:
        trial.require_open()
        progress = add_confidence(rules, progress, request.confidence)
        close(trial.tx, trial.id, confidence=progress.confidence)
    return _onward(viewing.at(progress))


def _require_due(viewing: Viewing, episode: int) -> float:
    now_s = viewing.trial.require_open()
    if episode != (due := viewing.progress.episode(viewing.rules)):
        raise OutOfOrder(f"The trial is at episode {due}, not {episode}.")
    return now_s


def _note_stop(before: Viewing, after: Progress, request: StopViewing, now_s: float) -> None:
    """Stores the end of the looking, if this step brought it."""
    if after.stopped and not before.progress.stopped:
        viewed_s = before.seconds_viewed(now_s) if request.viewed_s is None else request.viewed_s
        if before.rules.limit == "time":
            viewed_s = min(viewed_s, before.rules.viewing_s)
        close(before.trial.tx, before.trial.id, stopped=1, viewed_s=viewed_s)


def _may_look_back(viewing: Viewing) -> bool:
    """Whether a repeated request may be answered as it was then, which shows nothing that has gone since."""
    return viewing.rules.glimpses == "stay" and viewing.rules.limit == "clicks"


def _onward(viewing: Viewing) -> State | None:
    if viewing.progress.next_step(viewing.rules) == "end":
        viewing.trial.all_steps = viewing.progress
        return None
    return view_at(viewing, known_clicks=len(viewing.progress.clicks))


def _as_it_is(viewing: Viewing, *, known_clicks: int | None = None) -> State | None:
    """For a request that takes no step."""
    if viewing.trial.status != "running":
        return None
    return view_at(
        viewing, known_clicks=len(viewing.progress.clicks) if known_clicks is None else known_clicks
    )
